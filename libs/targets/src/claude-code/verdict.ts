import { LOCK_NAMES, type Locks, type LockState, type Verdict } from '@lockstep/model';

export interface Standing {
  enrolled: boolean;
  locks: Locks;
  /** Why the device cannot be vouched for whatever its locks say: silent, revoked, its lease expired... */
  doubts: readonly string[];
  /** Whether a probe that should be blocked got through. A proof that passed changes nothing. */
  proofFailed?: boolean;
}

/** A device's verdict: the first that matches. The agent and the server both judge by this. */
export function verdictOf({ enrolled, locks, doubts, proofFailed }: Standing): Verdict {
  const some = (state: LockState): boolean => LOCK_NAMES.some((name) => locks[name].state === state);
  if (!enrolled) return 'unmanaged';
  if (some('broken') || some('unavailable') || proofFailed) return 'non-compliant';
  if (some('exempt')) return 'exempt';
  if (doubts.length > 0 || some('unknown') || locks.sandbox.state !== 'held') return 'unknown';
  return 'compliant';
}
