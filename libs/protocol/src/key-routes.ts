import {
  counterSchema,
  keyBundleSchema,
  MAX_BYTES,
  publicKeySchema,
  rootFileSchema,
  timeSchema,
} from '@lockstep/trust';
import * as z from 'zod';
import type { Route } from './route.js';

export const thumbprintSchema = z.string().regex(/^[\w-]{43}$/, "must be a key's thumbprint");

export const keyListingSchema = z.object({
  keySet: counterSchema,
  issuedAt: timeSchema,
  root: z.object({ id: z.string(), onServer: z.boolean(), rotations: counterSchema }),
  /** Signing keys, oldest first. The last one is active. */
  keys: z.array(
    z.object({
      id: z.string(),
      state: z.enum(['active', 'retired', 'revoked']),
      retiredAt: timeSchema.nullable(),
      revokedAt: timeSchema.nullable(),
    }),
  ),
  /** The same as devices get it, signed. */
  bundle: keyBundleSchema,
});
export type KeyListing = z.infer<typeof keyListingSchema>;

export const keyRoutes = {
  list: {
    method: 'GET',
    path: '/v1/keys',
    summary: 'The root key and every signing key',
    access: 'reader',
    response: keyListingSchema,
  },
  rotate: {
    method: 'POST',
    path: '/v1/keys/rotate',
    summary: 'Replace the signing key; also revoke keys, or replace the root',
    access: 'admin',
    body: z.object({
      revoke: z.array(thumbprintSchema).max(100).default([]),
      root: z.boolean().default(false),
    }),
    response: keyListingSchema,
  },
  prepare: {
    method: 'POST',
    path: '/v1/keys/candidates',
    summary: 'Make a signing key for a key set that is signed away from the server',
    access: 'admin',
    response: z.object({ key: publicKeySchema }),
  },
  install: {
    method: 'POST',
    path: '/v1/keys/sets',
    summary: 'Take a key set that was signed with an exported root',
    access: 'admin',
    body: keyBundleSchema,
    response: keyListingSchema,
  },
  exportRoot: {
    method: 'POST',
    path: '/v1/keys/root/export',
    summary: 'The private root key',
    access: 'admin',
    response: rootFileSchema,
  },
  removeRoot: {
    method: 'POST',
    path: '/v1/keys/root/remove',
    summary: 'Delete the private root key, on a proof that the caller holds it',
    access: 'admin',
    body: z.object({ proof: z.string().max(MAX_BYTES.custody) }),
    response: keyListingSchema,
  },
  changeMaster: {
    method: 'POST',
    path: '/v1/keys/master/change',
    summary: 'Encrypt the private keys under the next master key',
    access: 'admin',
    /** `source` is where the master key now in use comes from. */
    response: z.object({ changed: z.boolean(), source: z.enum(['environment', 'file']) }),
  },
} as const satisfies Record<string, Route>;
