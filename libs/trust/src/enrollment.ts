// How a device joins: a token that pins the root, and a proof that the device holds its key.
import { randomBytes } from 'node:crypto';
import { digestSchema } from '@lockstep/model';
import * as z from 'zod';
import {
  counterSchema,
  embeddedKey,
  openDocument,
  signDocument,
  type Checked,
  type DocumentKind,
  type Opened,
} from './document.js';
import type { Signer } from './keys.js';
import { MAX_BYTES } from './limits.js';
import { machineSchema, marksSchema } from './machine.js';

/** 256 random bits, for tokens and credentials. The server stores only `sha256Hex` of one. */
export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

export function newEnrollmentToken(root: string): string {
  return `lse1.${root}.${newSecret()}`;
}

/** The root thumbprint in an enrolment token, or null when the text is not one. */
export function rootOfToken(token: string): string | null {
  return /^lse1\.([\w-]{43})\.[\w-]{43}$/.exec(token)?.[1] ?? null;
}

/**
 * Sent to enrol and to renew a credential. The device makes the bearer credential itself and signs only its
 * hash, so whoever replays a proof gains nothing, and a lost reply can be asked for again.
 */
const deviceProofSchema = z.object({
  /** The enrolment token's hash, or null for a renewal. */
  tokenHash: digestSchema.nullable(),
  credentialHash: digestSchema,
  /** Rises with each new credential, so that an old proof cannot bring an old one back. */
  counter: counterSchema,
  machine: machineSchema,
  marks: marksSchema.optional(),
});
export type DeviceProof = z.infer<typeof deviceProofSchema>;

const DEVICE_PROOF: DocumentKind<DeviceProof> = {
  name: 'device proof',
  typ: 'lockstep-device-proof+jws',
  maxBytes: MAX_BYTES.deviceProof,
  schema: deviceProofSchema,
  embedsKey: true,
};

export function signDeviceProof(proof: DeviceProof, deviceKey: Signer): Promise<string> {
  return signDocument(DEVICE_PROOF, proof, deviceKey);
}

/** Shows only that the sender holds the key in `keyId`. The caller decides what that key may do. */
export function verifyDeviceProof(jws: string): Promise<Checked<Opened<DeviceProof>>> {
  return openDocument(DEVICE_PROOF, jws, embeddedKey);
}
