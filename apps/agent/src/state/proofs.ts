// What the device keeps of its proofs, and of an administrator's request for one. Only root writes either.
import { join } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import { mapLocks, type PolicyRef } from '@lockstep/model';
import { currentProofs, runtimeProofsSchema, timeSchema, type RuntimeProof } from '@lockstep/trust';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { fileText } from './files.js';

const RECORD = join(LAYOUT.publicFolder, 'proofs.json');
const REQUEST = join(LAYOUT.privateFolder, 'proof-request.json');

const recordSchema = z.object({
  format: z.literal(1),
  at: timeSchema,
  /** Fingerprints of the policy as it was proved, and of the client's setup. */
  subject: z.string(),
  setup: z.string().nullable(),
  /** When the proof that this run answers was requested. */
  answers: timeSchema.nullable(),
  proofs: runtimeProofsSchema,
});
export type ProofRecord = z.infer<typeof recordSchema>;

export function readProofRecord(root: Root): ProofRecord | null {
  const stored = readJson(root.host(RECORD), recordSchema);
  return stored.state === 'read' ? stored.value : null;
}

export function storedProofs(root: Root, policy: PolicyRef | null | undefined): RuntimeProof[] {
  return currentProofs({ policy: policy ?? null, proofs: readProofRecord(root)?.proofs });
}

/** A lock that this run did not prove keeps the time of the last run that did. The caller holds the state lock. */
export function writeProofRecord(root: Root, record: ProofRecord): void {
  const earlier = readProofRecord(root)?.proofs ?? [];
  const proofs = record.proofs.map((proof) => {
    const last = earlier.find(({ runtime, digest }) => runtime === proof.runtime && digest === proof.digest);
    const locks = mapLocks((name) => ({
      ...proof.locks[name],
      provedAt: proof.locks[name].provedAt ?? last?.locks[name].provedAt ?? null,
    }));
    return { ...proof, locks };
  });
  writeAtomic(root.entry(RECORD), fileText({ ...record, proofs }), 0o644);
}

export function lastProofRequest(root: Root): string | null {
  const stored = readJson(root.host(REQUEST), z.object({ requestedAt: timeSchema }));
  return stored.state === 'read' ? stored.value.requestedAt : null;
}

/** A failed write is ignored: the offer in the same reply must still be installed, and the server will ask again. */
export function recordProofRequest(root: Root, requestedAt: string | undefined): void {
  try {
    if (requestedAt) writeAtomic(root.entry(REQUEST), fileText({ requestedAt }), 0o600);
  } catch {
    return;
  }
}

export function isProofRequested(root: Root): boolean {
  const requested = lastProofRequest(root);
  return requested !== null && requested !== readProofRecord(root)?.answers;
}
