// What a device's report says of the probes that it ran, and how every program reads that.
import { digestSchema, hasFailed, mapLocks, type LockName, type PolicyRef } from '@lockstep/model';
import * as z from 'zod';
import { timeSchema } from './document.js';

export const MAX_PROOF_REASON = 500;

/** `failed`: a probe that should be blocked got through. `not-proved` says nothing either way. */
const RESULTS = ['proved', 'failed', 'not-proved'] as const;

const lockProofSchema = z.object({
  result: z.enum([...RESULTS, 'off']),
  /** The last run that proved it for this digest, which may be an earlier one. */
  provedAt: timeSchema.nullable(),
});

/** The latest run on one runtime. It says nothing about another runtime or another digest. */
export const runtimeProofSchema = z.object({
  runtime: z.string().regex(/^[a-z][a-z0-9-]{0,39}$/),
  version: z.string().max(100).nullable(),
  digest: digestSchema,
  ranAt: timeSchema,
  result: z.enum(RESULTS),
  /** Null when it is proved. */
  reason: z.string().max(MAX_PROOF_REASON).nullable(),
  locks: z.object(mapLocks(() => lockProofSchema)),
});
export type RuntimeProof = z.infer<typeof runtimeProofSchema>;
export const runtimeProofsSchema = z.array(runtimeProofSchema).max(16);

export interface Proven {
  policy: PolicyRef | null;
  proofs?: readonly RuntimeProof[] | undefined;
}

export function currentProofs({ policy, proofs = [] }: Proven): RuntimeProof[] {
  return proofs.filter(({ digest }) => digest === policy?.digest);
}

export function failedProofs(proven: Proven): RuntimeProof[] {
  return currentProofs(proven).filter(hasFailed);
}

/** A sentence about a run that failed or showed too little. */
export function proofShortfall({ runtime, result, ranAt, reason }: RuntimeProof): string {
  const what = result === 'failed' ? 'The proof failed' : 'Not proved';
  return `${what} on ${runtime} at ${toSeconds(ranAt)}: ${reason ?? 'no reason was given.'}`;
}

/** When a lock was last proved and by which runtime, for a person. */
export function lastProved(proofs: readonly RuntimeProof[], lock: LockName): string {
  if (proofs.length > 0 && proofs.every(({ locks }) => locks[lock].result === 'off')) return '-';
  const parts = proofs.flatMap(({ runtime, ranAt, locks: { [lock]: own } }) => {
    if (own.result === 'failed') return [`failed on ${runtime} ${toSeconds(ranAt)}`];
    return own.provedAt ? [`${runtime} ${toSeconds(own.provedAt)}`] : [];
  });
  return parts.join(' and ') || 'not proved';
}

const toSeconds = (time: string): string => time.replace(/\.\d+Z$/, 'Z');
