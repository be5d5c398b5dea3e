// How a failed proof enters a device's history.
import { LOCK_NAMES, type LockName } from '@lockstep/model';
import { failedProofs, type Proven } from '@lockstep/trust';
import { storable } from '../../platform/index.js';

export interface ProofFailure {
  locks: LockName[];
  /** It gives no time, so that a failure which lasts is one lapse. */
  reason: string;
}

export function proofFailureIn(report: Proven): { proofFailure?: ProofFailure } {
  const failed = failedProofs(report);
  if (failed.length === 0) return {};
  const locks = LOCK_NAMES.filter((name) => failed.some((proof) => proof.locks[name].result === 'failed'));
  const reason = failed
    .map((proof) => `The proof failed on ${proof.runtime}: ${proof.reason ?? ''}`)
    .join(' ');
  // A probe that belongs to no lock still got out of the sandbox.
  return { proofFailure: { locks: locks.length > 0 ? locks : ['sandbox'], reason: storable(reason) } };
}
