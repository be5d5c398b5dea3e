import * as z from 'zod';
import { jsonSchema } from './json.js';
import { lockNameSchema } from './locks.js';

/** Where a setting was written, highest first. Every managed source has the scope `managed`. */
export const SCOPES = ['managed', 'flag', 'local', 'project', 'user'] as const;
export const scopeSchema = z.enum(SCOPES);
export type Scope = z.infer<typeof scopeSchema>;

/** One local entry and its effect. */
export const findingSchema = z.object({
  /** Null for an entry that applies to the whole device. */
  user: z.string().nullable(),
  file: z.string(),
  scope: scopeSchema,
  /** Dotted, as in `sandbox.excludedCommands`. Empty when the finding is about the whole file. */
  key: z.string(),
  /** Left out where it could be a secret: environment values, hooks, helpers. */
  value: jsonSchema.optional(),
  effect: z.enum(['blocked', 'widens', 'ignored']),
  /** The lock that a `widens` finding breaks, or that neutralises a `blocked` one. */
  lock: lockNameSchema.nullable(),
  message: z.string(),
  /** What to do about it. */
  remedy: z.string().optional(),
  /** Lockstep did not read the file, so its effect is not known. `effect` is then `ignored`. */
  unread: z.literal(true).optional(),
  /** For an old finding, in a file that the scan can no longer read: when it last could. */
  lastSeenAt: z.string().optional(),
});
export type Finding = z.infer<typeof findingSchema>;

export function breaksLock({ effect, lock }: Pick<Finding, 'effect' | 'lock'>): boolean {
  return effect === 'widens' && lock !== null;
}

/** What a finding is labelled with. A file that was not read must not pass for one that the client ignores. */
export function effectOf({
  effect,
  unread,
}: Pick<Finding, 'effect' | 'unread'>): Finding['effect'] | 'not-read' {
  return unread ? 'not-read' : effect;
}
