// What coding agents were refused, as a device counts it. Activity is made in a user's process, so it can be forged or
// withheld. It holds hosts, ports, extension names and account names, and has no field for anything else.
import * as z from 'zod';

/** `connect`: a sandbox's proxy saw it. `fetch`: a client's own fetch tool asked for it. */
export const ACTIVITY_KINDS = ['connect', 'fetch'] as const;
export type ActivityKind = (typeof ACTIVITY_KINDS)[number];

/** `would-block`: the policy learns, so an unlisted host was let through. */
export const ACTIVITY_OUTCOMES = ['blocked', 'would-block'] as const;
export type ActivityOutcome = (typeof ACTIVITY_OUTCOMES)[number];

/** `HOST:PORT`: a lower-case ASCII name, an IPv4 address or an IPv6 address in brackets. */
export const ACTIVITY_TARGET = /^(?:[a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:.]{2,45}\]):[1-9]\d{0,4}$/;

const amount = z.number().int().positive().max(1_000_000);
const time = z.iso.datetime();
const account = z.string().min(1).max(256);

/** One account's refusals of one target within one hour. */
export const activityCountSchema = z.object({
  user: account,
  kind: z.enum(ACTIVITY_KINDS),
  target: z.string().regex(ACTIVITY_TARGET),
  outcome: z.enum(ACTIVITY_OUTCOMES),
  /** The name of the confined extension that asked. Left out for a command and for the client itself. */
  extension: z.string().min(1).max(100).optional(),
  count: amount,
  firstAt: time,
  lastAt: time,
});
export type ActivityCount = z.infer<typeof activityCountSchema>;

/** How many sessions of one client one account began under one revision, within one hour. */
export const sessionCountSchema = z.object({
  user: account,
  /** `claude-code` or `codex`. */
  client: z.string().regex(/^[a-z][a-z0-9-]{0,39}$/),
  version: z
    .string()
    .regex(/^\d[\w.+-]{0,39}$/)
    .nullable(),
  /** What was installed when they began. */
  policy: z.object({
    name: z.string().min(1).max(200),
    revision: z
      .number()
      .int()
      .positive()
      .max(2 ** 31 - 1),
  }),
  count: amount,
  firstAt: time,
  lastAt: time,
});
export type SessionCount = z.infer<typeof sessionCountSchema>;

/** An account went over its share, so at least `count` of its refusals are in no row. */
export const omittedActivitySchema = z.object({ user: account, count: amount, at: time });
export type OmittedActivity = z.infer<typeof omittedActivitySchema>;

/** What every list of activity shows, on the server and on a device. `devices` and `users` are counts. */
export const activityRowSchema = activityCountSchema
  .pick({ kind: true, target: true, outcome: true, firstAt: true, lastAt: true })
  .extend({
    count: z.number().int(),
    devices: z.number().int(),
    users: z.number().int(),
    /** It comes from an account that went over its share, so that account has more than the list shows. */
    cutShort: z.literal(true).optional(),
  });
export type ActivityRow = z.infer<typeof activityRowSchema>;
