// The envelope that every signed format shares. Untrusted bytes pass a size cap, then the signature, then zod.
import { CompactSign, compactVerify, decodeProtectedHeader, type ProtectedHeaderParameters } from 'jose';
import * as z from 'zod';
import { ALGORITHM, publicKeySchema, thumbprint, type PublicKey, type Signer } from './keys.js';
import { accept, refuse, type Checked, type Verified } from './refusal.js';

const FORMAT = 1;

/** What a document may list in `requires`. A field that a reader must not ignore comes with a name here. */
export const FEATURES: readonly string[] = ['exceptions'];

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

const envelopeSchema = z.object({ format: z.number(), requires: z.array(z.string().max(100)).max(100) });

export async function signDocument<T extends object>(
  kind: DocumentKind<T>,
  payload: T & { requires?: string[] },
  signer: Signer,
): Promise<string> {
  const bytes = new TextEncoder().encode(JSON.stringify({ format: FORMAT, requires: [], ...payload }));
  const key = kind.embedsKey ? { jwk: signer.publicKey } : { kid: signer.id };
  return new CompactSign(bytes)
    .setProtectedHeader({ alg: ALGORITHM, typ: kind.typ, ...key })
    .sign(signer.key);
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
  const signed = await compactVerify(jws, { ...key.value }, { algorithms: [ALGORITHM] }).catch(() => null);
  // The last character of a signature has spare bits, so a changed byte there can still verify.
  if (!signed || !hasCanonicalSignature(jws)) {
    return refuse('bad-signature', `The ${kind.name}'s signature does not match its content.`);
  }

  const raw = parseJson(signed.payload);
  const payload = readPayload(kind, raw);
  return payload.ok
    ? accept({ payload: payload.value, raw, key: key.value, keyId: thumbprint(key.value) })
    : payload;
}

function readPayload<T>(kind: DocumentKind<T>, raw: unknown): Checked<Verified<T>> {
  const envelope = envelopeSchema.safeParse(raw);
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
  const payload = kind.schema.safeParse(raw);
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

function hasCanonicalSignature(jws: string): boolean {
  const signature = jws.slice(jws.lastIndexOf('.') + 1);
  return Buffer.from(signature, 'base64url').toString('base64url') === signature;
}

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}
