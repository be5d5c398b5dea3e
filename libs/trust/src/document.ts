// The envelope that every signed format shares. Untrusted bytes pass a size cap, then the signature, then zod.
import {
  EXTENSIONS_FEATURE,
  LEARN_FEATURE,
  LOCAL_PORTS_FEATURE,
  OPTIONAL_TARGETS,
  WRITE_EXCEPTIONS_FEATURE,
  type RefusalCode,
} from '@lockstep/model';
import type { ProtectedHeaderParameters } from 'jose';
import { decodeProtectedHeader } from 'jose/decode/protected_header';
import { CompactSign } from 'jose/jws/compact/sign';
import { compactVerify } from 'jose/jws/compact/verify';
import * as z from 'zod';
import { ALGORITHM, publicKeySchema, thumbprint, type PublicKey, type Signer } from './keys.js';

/** Why a document was not trusted. Refusing is an expected outcome, so it is returned and not thrown. */
export interface Refusal {
  ok: false;
  code: RefusalCode;
  message: string;
}

export type Checked<T> = { ok: true; value: T } | Refusal;

export function refuse(code: RefusalCode, message: string): Refusal {
  return { ok: false, code, message };
}

export function accept<T>(value: T): Checked<T> {
  return { ok: true, value };
}

declare const verified: unique symbol;

/** Only this library's verifiers make one, so code that asks for it cannot be handed unchecked data. */
export type Verified<T> = T & { readonly [verified]: true };

const FORMAT = 1;
const DECODER = new TextDecoder();
/** The only way to write 64 bytes in unpadded base64url: the last character has four spare bits, all zero. */
const CANONICAL_SIGNATURE = /\.[\w-]{85}[AQgw]$/;

/** What a document may list in `requires`. A field that a reader must not ignore comes with a name here. */
export const FEATURES: readonly string[] = [
  'exceptions',
  ...OPTIONAL_TARGETS,
  EXTENSIONS_FEATURE,
  LOCAL_PORTS_FEATURE,
  WRITE_EXCEPTIONS_FEATURE,
  LEARN_FEATURE,
];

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

/** Stops zod at the first fault. Only that one is reported, and listing all can take 1,000 times the document's size. */
export const FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

const envelopeSchema = z.object({ format: z.number(), requires: z.array(z.string().max(100)).max(100) });

export async function signDocument<T extends object>(
  kind: DocumentKind<T>,
  payload: T & { requires?: string[] },
  signer: Signer,
): Promise<string> {
  const key = kind.embedsKey ? { jwk: signer.publicKey } : { kid: signer.id };
  return new CompactSign(Buffer.from(JSON.stringify({ format: FORMAT, requires: [], ...payload })))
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
  const signed = await signedPayload(jws, header, key.value);
  if (!signed) return refuse('bad-signature', `The ${kind.name}'s signature does not match its content.`);

  const raw = parseJson(signed);
  const payload = readPayload(kind, raw);
  return payload.ok
    ? accept({ payload: payload.value, raw, key: key.value, keyId: thumbprint(key.value) })
    : payload;
}

/** Opens what a device signed with its own key. The document must name that same device. */
export async function openFromDevice<T extends { device: string }>(
  kind: DocumentKind<T>,
  jws: string,
  device: { id: string; publicKey: PublicKey },
): Promise<Checked<Verified<T>>> {
  const opened = await openDocument(kind, jws, () => accept(device.publicKey));
  if (!opened.ok) return opened;
  if (opened.value.payload.device !== device.id)
    return refuse('wrong-device', `The ${kind.name} is for another device.`);
  return accept(opened.value.payload);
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
async function signedPayload(
  jws: string,
  header: ProtectedHeaderParameters,
  key: PublicKey,
): Promise<Uint8Array | null> {
  // Stops `b64: false`, the one critical extension that jose accepts, which changes how the payload is read.
  if (header.crit !== undefined) return null;
  // Stops an altered copy passing for the original: jose also accepts other spellings of the same signature.
  if (!CANONICAL_SIGNATURE.test(jws)) return null;
  const verified = await compactVerify(jws, key, { algorithms: [ALGORITHM] }).catch(() => null);
  return verified?.payload ?? null;
}

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(DECODER.decode(bytes));
  } catch {
    return undefined;
  }
}
