// A device's four locks as one short text, such as `held:enforced held:observed broken off`: quick to group a fleet by.
import { LOCK_NAMES, type LockName, type Locks } from '@lockstep/model';

export function lockSummaryOf(locks: Locks): string {
  return LOCK_NAMES.map((name) => [locks[name].state, locks[name].basis].filter(Boolean).join(':')).join(' ');
}

/** One lock's `STATE` or `STATE:BASIS`. Without a summary, nothing is known. */
export function lockIn(summary: string | null, name: LockName): string {
  return summary?.split(' ')[LOCK_NAMES.indexOf(name)] ?? 'unknown';
}

/** `lockIn` as SQL, on the expression `summary`. */
export function lockInSql(summary: string, name: LockName): string {
  return `coalesce(split_part(${summary}, ' ', ${LOCK_NAMES.indexOf(name) + 1}), 'unknown')`;
}
