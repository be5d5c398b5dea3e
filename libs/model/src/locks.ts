// The four locks, the states that each can be in, and the verdict that they give a device.
import * as z from 'zod';

export const LOCK_NAMES = ['sandbox', 'domains', 'readPaths', 'failIfUnavailable'] as const;
export const lockNameSchema = z.enum(LOCK_NAMES);
export type LockName = z.infer<typeof lockNameSchema>;

export const LOCK_STATES = ['held', 'broken', 'off', 'exempt', 'unavailable', 'unknown'] as const;
export const lockStateSchema = z.enum(LOCK_STATES);
export type LockState = z.infer<typeof lockStateSchema>;

export const lockSchema = z.object({
  state: lockStateSchema,
  /** Only a held lock has one. `enforced`: every known route is confined or closed. `observed`: one is open and unused. */
  basis: z.enum(['enforced', 'observed']).nullable(),
  reason: z.string(),
});
export type Lock = z.infer<typeof lockSchema>;

export const locksSchema = z.object({
  sandbox: lockSchema,
  domains: lockSchema,
  readPaths: lockSchema,
  failIfUnavailable: lockSchema,
});
export type Locks = z.infer<typeof locksSchema>;

export function mapLocks<T>(each: (name: LockName) => T): Record<LockName, T> {
  return {
    sandbox: each('sandbox'),
    domains: each('domains'),
    readPaths: each('readPaths'),
    failIfUnavailable: each('failIfUnavailable'),
  };
}

export function unknownLock(reason: string): Lock {
  return { state: 'unknown', basis: null, reason };
}

const NOT_REPORTED = unknownLock("The device's report says nothing of this lock. Upgrade the agent.");

/** Locks as a device reports them. One that is left out is `unknown`, and the rest of the report still counts. */
export const reportedLocksSchema = z
  .object(mapLocks(() => lockSchema.default(NOT_REPORTED)))
  .default(mapLocks(() => NOT_REPORTED));

const WORST_FIRST = ['broken', 'unavailable', 'unknown', 'exempt', 'observed', 'enforced', 'off'];

/** Each lock at its worst, among the users of a device or among its targets. Of two alike, the earlier stays. */
export function worstLocks(first: Locks, others: readonly Locks[]): Locks {
  const rank = ({ state, basis }: Lock): number =>
    WORST_FIRST.indexOf(state === 'held' ? (basis ?? 'observed') : state);
  return mapLocks((name) =>
    others.reduce((worst, locks) => (rank(locks[name]) < rank(worst) ? locks[name] : worst), first[name]),
  );
}

/** Makes every held lock `unknown`. The other states claim no protection, so a doubt leaves them. */
export function inDoubt(locks: Locks, reason: string): Locks {
  return mapLocks((name) => (locks[name].state === 'held' ? unknownLock(reason) : locks[name]));
}

export const VERDICTS = ['unmanaged', 'non-compliant', 'exempt', 'unknown', 'compliant'] as const;
export const verdictSchema = z.enum(VERDICTS);
export type Verdict = z.infer<typeof verdictSchema>;
