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

export const VERDICTS = ['unmanaged', 'non-compliant', 'exempt', 'unknown', 'compliant'] as const;
export const verdictSchema = z.enum(VERDICTS);
export type Verdict = z.infer<typeof verdictSchema>;
