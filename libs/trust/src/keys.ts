// Ed25519 keys, their thumbprints, and the canonical JSON that digests are taken of.
import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import type { CryptoKey } from 'jose';
import { exportJWK } from 'jose/key/export';
import { generateKeyPair } from 'jose/key/generate/keypair';
import { importJWK } from 'jose/key/import';
import * as z from 'zod';

export const ALGORITHM = 'EdDSA';

const coordinate = z.string().regex(/^[\w-]{43}$/);
export const publicKeySchema = z.object({ kty: z.literal('OKP'), crv: z.literal('Ed25519'), x: coordinate });
export type PublicKey = z.infer<typeof publicKeySchema>;

export const privateKeySchema = publicKeySchema.extend({ d: coordinate });
export type PrivateKey = z.infer<typeof privateKeySchema>;

/** A private key that is imported once and then signs many times. */
export interface Signer {
  /** The public key's thumbprint. */
  id: string;
  publicKey: PublicKey;
  key: CryptoKey;
}

/** Its thumbprint never begins with a dash, which a command line would take for an option. */
export async function generateKey(): Promise<PrivateKey> {
  const { privateKey } = await generateKeyPair(ALGORITHM, { crv: 'Ed25519', extractable: true });
  const key = privateKeySchema.parse(await exportJWK(privateKey));
  return thumbprint(key).startsWith('-') ? generateKey() : key;
}

export async function signerFor(privateKey: PrivateKey): Promise<Signer> {
  const publicKey = publicKeySchema.parse(privateKey);
  return { id: thumbprint(publicKey), publicKey, key: await importJWK(privateKey, ALGORITHM) };
}

/** The key's RFC 7638 thumbprint. */
export function thumbprint({ kty, crv, x }: PublicKey): string {
  return createHash('sha256').update(canonicalJson({ kty, crv, x })).digest('base64url');
}

export function sha256Hex(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** RFC 8785. */
export function canonicalJson(value: unknown): string {
  return (canonicalize as unknown as (input: unknown) => string)(value);
}
