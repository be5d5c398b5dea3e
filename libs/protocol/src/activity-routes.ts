import {
  ACTIVITY_OUTCOMES,
  activityCountSchema,
  activityRowSchema,
  sessionCountSchema,
} from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { sendActivityRoute } from './agent-routes.js';
import { fleetFilterSchema } from './device-routes.js';
import { pageOf, pageQuerySchema, type Route } from './route.js';

const amount = z.number().int();
const { kind, target } = activityCountSchema.shape;

export const activityFilterSchema = fleetFilterSchema.extend({
  /** The server keeps totals by UTC day, so the list starts with the day of this time. Default: seven days ago. */
  since: timeSchema.optional(),
  device: z.uuid().optional(),
  outcome: z.enum(ACTIVITY_OUTCOMES).optional(),
  kind: kind.optional(),
  /** Part of a target. Literal, in any case. */
  q: z.string().trim().max(255).optional(),
  /** `true` keeps only dismissed targets, and `false` leaves them out. */
  dismissed: z.stringbool().optional(),
  /** `true` keeps only rows that no device had before the period. */
  onlyNew: z.stringbool().optional(),
});
export type ActivityFilter = z.infer<typeof activityFilterSchema>;

export const fleetActivitySchema = activityRowSchema.extend({ dismissed: z.boolean() });
export type FleetActivity = z.infer<typeof fleetActivitySchema>;

/** What went over a share and is in no row. All are 0 when the list is whole. */
export const cutShortSchema = z.object({ devices: amount, users: amount, count: amount });
export type CutShort = z.infer<typeof cutShortSchema>;

/** One account on one device, for one target. */
export const activityPersonSchema = activityCountSchema
  .pick({ user: true, kind: true, outcome: true, extension: true, firstAt: true, lastAt: true })
  .extend({
    count: amount,
    device: z.object({ id: z.uuid(), hostname: z.string(), owner: z.string().nullable() }),
    /** The policy that the device last reported. */
    policy: z.string().nullable(),
  });
export type ActivityPerson = z.infer<typeof activityPersonSchema>;

export const clientSessionsSchema = sessionCountSchema.extend({ count: amount });
export type ClientSessions = z.infer<typeof clientSessionsSchema>;

/**
 * One line of an export: one account's total for one target on one UTC day. When the total changes, a line with the
 * same `id` and a higher `sequence` replaces it.
 */
export const activityLineSchema = activityCountSchema
  .pick({ user: true, kind: true, target: true, outcome: true, count: true, firstAt: true, lastAt: true })
  .extend({
    id: z.string(),
    sequence: amount,
    day: z.iso.date(),
    device: z.uuid(),
    hostname: z.string(),
    owner: z.string().nullable(),
    extension: z.string().nullable(),
    /** The account went over its share that day, so it had more than its lines show. */
    cutShort: z.boolean(),
  });
export type ActivityLine = z.infer<typeof activityLineSchema>;

const query = pageQuerySchema.extend(activityFilterSchema.shape);
/** Each page ranks every target anew, so a caller that wants them all takes few pages. */
export const LARGEST_ACTIVITY_PAGE = 20_000;
/** Without `since`, an export has all that is kept. */
const exportQuery = activityFilterSchema.extend({
  /** The `sequence` of the last line that the caller has. */
  after: z.coerce.number<number>().int().nonnegative().default(0),
});

export const activityRoutes = {
  send: sendActivityRoute,
  list: {
    method: 'GET',
    path: '/v1/activity',
    summary: 'The hosts that were blocked, or would have been, those of most people first',
    access: 'reader',
    query: query.extend({
      limit: z.coerce.number<number>().int().min(1).max(LARGEST_ACTIVITY_PAGE).default(200),
    }),
    /** `from` is the period's first day. */
    response: pageOf(fleetActivitySchema).extend({
      from: z.iso.date(),
      cutShort: cutShortSchema,
      retentionDays: amount,
    }),
  },
  trend: {
    method: 'GET',
    path: '/v1/activity/trend',
    summary: 'The counts of each UTC day, oldest first, with no day left out',
    access: 'reader',
    query: activityFilterSchema,
    response: z.array(z.object({ day: z.iso.date(), blocked: amount, wouldBlock: amount })),
  },
  people: {
    method: 'GET',
    path: '/v1/activity/people',
    summary: 'Who asked for one target, and on which device, the latest first',
    access: 'reader',
    query: query.extend({ target }),
    response: pageOf(activityPersonSchema),
  },
  changes: {
    method: 'GET',
    path: '/v1/activity/changes',
    summary: 'The next lines of an export. Fewer than the limit means that there are no more for now.',
    access: 'reader',
    query: exportQuery.extend({ limit: pageQuerySchema.shape.limit }),
    response: z.array(activityLineSchema),
  },
  export: {
    method: 'GET',
    path: '/v1/activity/export',
    summary: "Each account's daily totals as a file, in the order of their last changes",
    access: 'reader',
    query: exportQuery,
    response: z.string(),
    mediaType: 'application/jsonl',
  },
  dismiss: {
    method: 'POST',
    path: '/v1/activity/dismissals',
    summary: 'Keep a target out of suggestions and of what is newly blocked, or bring it back',
    access: 'author',
    body: z.object({ target, dismissed: z.boolean() }),
    response: z.object({ target, dismissed: z.boolean() }),
  },
  sessions: {
    method: 'GET',
    path: '/v1/activity/sessions',
    summary:
      "How many client sessions each of a device's accounts began under each revision, the latest first",
    access: 'reader',
    query: pageQuerySchema.extend({ device: z.uuid(), since: timeSchema.optional() }),
    response: pageOf(clientSessionsSchema),
  },
} as const satisfies Record<string, Route>;
