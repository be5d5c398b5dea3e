// The envelope that every signed format shares. Untrusted bytes pass a size cap, then the signature, then zod.
// `node:crypto` signs and verifies, in the thread pool. jose's way through WebCrypto costs about as much again, which
// a publish pays twice for each device.
import { sign, verify } from 'node:crypto';
import { EXTENSIONS_FEATURE, OPTIONAL_TARGETS } from '@lockstep/model';
import { decodeProtectedHeader, type ProtectedHeaderParameters } from 'jose';
import * as z from 'zod';
import { ALGORITHM, publicKeySchema, thumbprint, type PublicKey, type Signer } from './keys.js';
import { accept, refuse, type Checked, type Verified } from './refusal.js';

const FORMAT = 1;
const DECODER = new TextDecoder();
const COMPACT = /^[\w-]+\.[\w-]*\.[\w-]+$/;

/** What a document may list in `requires`. A field that a reader must not ignore comes with a name here. */
export const FEATURES: readonly string[] = ['exceptions', ...OPTIONAL_TARGETS, EXTENSIONS_FEATURE];

export interface DocumentKind<T> {
  /** For messages. */
  name: string;
  typ: string;
  maxBytes: number;
  schema: z.ZodType<T>;
  /** Whether the header carries the public key itself, for a reader that knows at most its thumbprint. */
  embedsKey?: boolean;
}

export const timeSchema = z.iso.datetime();
export const counterSchema = z.number().int().nonnegative();

/** Only the first fault is told, and a list of them all can take a thousand times the document's size. */
export const FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

const envelopeSchema = z.object({ format: z.number(), requires: z.array(z.string().max(100)).max(100) });

export function signDocument<T extends object>(
  kind: DocumentKind<T>,
  payload: T & { requires?: string[] },
  signer: Signer,
): Promise<string> {
  const key = kind.embedsKey ? { jwk: signer.publicKey } : { kid: signer.id };
  return new Promise((resolve, reject) => {
    const header = encodePart({ alg: ALGORITHM, typ: kind.typ, ...key });
    const input = `${header}.${encodePart({ format: FORMAT, requires: [], ...payload })}`;
    sign(null, Buffer.from(input, 'latin1'), signer.key, (error, signature) =>
      error ? reject(error) : resolve(`${input}.${signature.toString('base64url')}`),
    );
  });
}

function encodePart(part: object): string {
  return Buffer.from(JSON.stringify(part)).toString('base64url');
}

/** Decides which key may have signed a document. The header is not yet trusted. */
export type KeyChoice = (header: ProtectedHeaderParameters) => Checked<PublicKey>;

/** Takes the key in the header. The caller must then tie that key to something it trusts. */
export const embeddedKey: KeyChoice = (header) => {
  const key = publicKeySchema.safeParse(header.jwk);
  return key.success
    ? accept(key.data)
    : refuse('unknown-key', 'The document carries no Ed25519 public key.');
};

export interface Opened<T> {
  payload: Verified<T>;
  /** The payload as signed, with the fields that this version does not know. */
  raw: unknown;
  key: PublicKey;
  keyId: string;
}

export async function openDocument<T>(
  kind: DocumentKind<T>,
  jws: string,
  chooseKey: KeyChoice,
): Promise<Checked<Opened<T>>> {
  if (jws.length > kind.maxBytes) {
    return refuse('too-large', `The ${kind.name} is over the limit of ${kind.maxBytes} bytes.`);
  }
  const header = readHeader(jws);
  if (!header) return refuse('malformed', `The ${kind.name} is not a signed document.`);
  // Stops `alg: none`, and a public key used as an HMAC secret.
  if (header.alg !== ALGORITHM) {
    return refuse(
      'wrong-algorithm',
      `The ${kind.name} is not signed with ${ALGORITHM}, the only algorithm accepted.`,
    );
  }
  // Stops a validly signed document of one kind standing in for another.
  if (header.typ !== kind.typ)
    return refuse('wrong-type', `The ${kind.name} does not have the type ${kind.typ}.`);

  const key = chooseKey(header);
  if (!key.ok) return key;
  const signed = await signedPayload(jws, header, key.value).catch(() => null);
  if (!signed) return refuse('bad-signature', `The ${kind.name}'s signature does not match its content.`);

  const raw = parseJson(signed);
  const payload = readPayload(kind, raw);
  return payload.ok
    ? accept({ payload: payload.value, raw, key: key.value, keyId: thumbprint(key.value) })
    : payload;
}

function readPayload<T>(kind: DocumentKind<T>, raw: unknown): Checked<Verified<T>> {
  const envelope = envelopeSchema.safeParse(raw, FIRST_FAULT);
  if (!envelope.success)
    return refuse('malformed', `The ${kind.name} has no format version or feature list.`);
  const { format, requires } = envelope.data;
  if (format !== FORMAT) {
    return refuse(
      'unsupported-format',
      `The ${kind.name} has format ${format}. Upgrade Lockstep here to read it.`,
    );
  }
  // Stops an old reader from dropping a field that the signer relied on.
  const lacking = requires.filter((feature) => !FEATURES.includes(feature));
  if (lacking.length > 0) {
    return refuse(
      'unsupported-feature',
      `The ${kind.name} requires a feature that this version lacks (${lacking.join(', ')}). Upgrade Lockstep here.`,
    );
  }
  const payload = kind.schema.safeParse(raw, FIRST_FAULT);
  if (payload.success) return accept(payload.data as Verified<T>);
  const [issue] = payload.error.issues;
  return refuse(
    'malformed',
    `The ${kind.name} is malformed at "${issue?.path.join('.')}": ${issue?.message}.`,
  );
}

function readHeader(jws: string): ProtectedHeaderParameters | null {
  try {
    return decodeProtectedHeader(jws);
  } catch {
    return null;
  }
}

/** Null unless `key` signed exactly these characters. */
function signedPayload(
  jws: string,
  header: ProtectedHeaderParameters,
  key: PublicKey,
): Promise<Buffer | null> {
  return new Promise((resolve, reject) => {
    // RFC 7515 has a reader refuse a critical extension that it does not know, and this one knows none.
    if (!COMPACT.test(jws) || header.crit !== undefined) return resolve(null);
    const end = jws.lastIndexOf('.');
    const signature = Buffer.from(jws.slice(end + 1), 'base64url');
    // The last character of a signature has spare bits, so a changed byte there could still verify.
    if (signature.toString('base64url') !== jws.slice(end + 1)) return resolve(null);
    verify(
      null,
      Buffer.from(jws.slice(0, end), 'latin1'),
      { key, format: 'jwk' },
      signature,
      (error, valid) => {
        if (error) reject(error);
        else resolve(valid ? Buffer.from(jws.slice(jws.indexOf('.') + 1, end), 'base64url') : null);
      },
    );
  });
}

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(DECODER.decode(bytes));
  } catch {
    return undefined;
  }
}
