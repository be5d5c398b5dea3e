import { digestSchema, platformSchema } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Route } from './route.js';

/** What `lockstep prove --out` wrote: each file's text, by its path in the folder. */
export const proofBundleSchema = z.record(z.string().max(200), z.string());
export type ProofBundle = z.infer<typeof proofBundleSchema>;

/** A bundle that the server verified and found sufficient. */
export const attachedProofSchema = z.object({
  runtime: z.string(),
  version: z.string().nullable(),
  platform: platformSchema,
  /** The digest of its BEFORE, if it is the proof of a change. */
  before: digestSchema.nullable(),
  rows: z.number().int(),
  traceId: z.string(),
  /** The bundle's own word. */
  recordedAt: z.string().nullable(),
  attachedBy: z.string(),
  attachedAt: timeSchema,
});
export type AttachedProof = z.infer<typeof attachedProofSchema>;

export const proofRoutes = {
  request: {
    method: 'POST',
    path: '/v1/devices/:id/prove',
    summary: 'Ask a device to prove its locks; the result comes with a report',
    access: 'admin',
    params: z.object({ id: z.uuid() }),
    response: z.object({ id: z.uuid(), hostname: z.string(), requestedAt: timeSchema }),
  },
  bundle: {
    method: 'GET',
    path: '/v1/policies/:name/proof',
    summary: 'The bundle last attached to a revision',
    access: 'reader',
    params: z.object({ name: z.string().min(1).max(200) }),
    query: z.object({
      revision: z.coerce
        .number<number>()
        .int()
        .positive()
        .max(2 ** 31 - 1),
      runtime: z.string().max(40).optional(),
    }),
    response: attachedProofSchema.extend({ files: proofBundleSchema }),
  },
} as const satisfies Record<string, Route>;
