import {
  labelsSchema,
  lockNameSchema,
  lockSchema,
  mapLocks,
  policyRefSchema,
  surveySchema,
  verdictSchema,
} from '@lockstep/model';
import { keyBundleSchema, timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { deviceSchema, fleetFilterSchema } from './device-routes.js';
import { pageOf, pageQuerySchema, type Route } from './route.js';

/** `from` is included and `to` is not. When they are equal, the period is that one moment. */
export const periodSchema = z.object({ from: timeSchema, to: timeSchema });
export type Period = z.infer<typeof periodSchema>;

/** Why a device cannot be vouched for. */
export const UNOBSERVED_CAUSES = {
  silent: 'No report covers the time.',
  revoked: 'The device was revoked.',
  pruned: 'The time is older than the retention.',
  'wrong-clock': "The device's clock was wrong.",
  'no-lease': 'The device held no lease.',
  'lease-expired': "The device's lease had expired.",
  'refused-offer': "The device did not take the server's last offer.",
  unassigned: 'No policy matched the device.',
} as const;
export type UnobservedCause = keyof typeof UNOBSERVED_CAUSES;
export const causeSchema = z.enum(Object.keys(UNOBSERVED_CAUSES) as UnobservedCause[]);

/** The first six add up to the denominator. */
export const lockTimeSchema = z.object({
  heldMs: z.number(),
  /** Reported held, while an exception let a command run outside the sandbox. No lock binds such a command. */
  exceptedMs: z.number(),
  lapsedMs: z.number(),
  offMs: z.number(),
  exemptMs: z.number(),
  unobservedMs: z.number(),
  /** The part of `heldMs` whose basis was `enforced`. */
  enforcedMs: z.number(),
  /** The part of the first five that only late reports cover. */
  lateMs: z.number(),
});
export type LockTime = z.infer<typeof lockTimeSchema>;

export const lapseSchema = periodSchema.extend({
  lock: lockNameSchema,
  state: z.enum(['broken', 'unavailable', 'proof-failed']),
  cause: z.string(),
  /** Less than the time from `from` to `to` when the device was silent in between. */
  lapsedMs: z.number(),
  lateMs: z.number(),
});
export type Lapse = z.infer<typeof lapseSchema>;

export const rosterEntrySchema = deviceSchema.pick({
  id: true,
  hostname: true,
  serial: true,
  enrolledAt: true,
  revokedAt: true,
  retiredAt: true,
});
export type RosterEntry = z.infer<typeof rosterEntrySchema>;

const lockRecordSchema = lockSchema.extend({
  /** Null for a lock that is held or off. */
  reason: z.string().nullable(),
  /** Null in a report of one moment. */
  time: lockTimeSchema.nullable(),
});

/** `labels`, `verdict`, `policy` and the locks' states are as at the end of the time that it counts for. */
export const deviceComplianceSchema = rosterEntrySchema.extend({
  platform: deviceSchema.shape.platform,
  owner: z.string().nullable(),
  labels: labelsSchema,
  verdict: verdictSchema,
  policy: policyRefSchema.nullable(),
  /** When it had the labels asked for. Null if it had them whenever it was in service in the period. */
  labelled: z.array(periodSchema).nullable(),
  /** The part of the period between its enrolment and its retirement in which it had those labels. */
  denominatorMs: z.number(),
  locks: z.object(mapLocks(() => lockRecordSchema)),
  /** The last that it had reported of `policy`, on each runtime. */
  proofs: deviceSchema.shape.proofs,
  /** The time for which it could not be vouched for, by cause. */
  unvouched: z.array(z.object({ cause: causeSchema, ms: z.number() })),
  /** The part of `refused-offer` for which it lacked a stricter policy that it was assigned, and refused nothing. */
  behindMs: z.number(),
  /** The part of `silent` that a report would cover, if the next ones that the device made had not been lost. */
  gapMs: z.number(),
  /** Whether an agent that predates extensions made any of its reports. Its `enforced` counts as `observed`. */
  olderAgent: z.boolean(),
  lapses: z.array(lapseSchema),
  /** Those that it reported enforcing, in order. */
  revisions: z.array(policyRefSchema),
});
export type DeviceCompliance = z.infer<typeof deviceComplianceSchema>;

/** Device time in one step of the period, by the devices' verdicts. */
export const trendStepSchema = periodSchema.extend({
  denominatorMs: z.number(),
  compliantMs: z.number(),
  /** Compliant but for a command exception. It is no part of `compliantMs`. */
  exceptedMs: z.number(),
  nonCompliantMs: z.number(),
  exemptMs: z.number(),
});
export type TrendStep = z.infer<typeof trendStepSchema>;

/** When devices enforced a revision within the period, and so when all that it leaves outside was open. */
export const revisionTimeSchema = policyRefSchema.extend({
  /** The first and the last time that a report covers. */
  ...periodSchema.shape,
  /** The covered time of all its devices together. */
  deviceMs: z.number(),
});
export type RevisionTime = z.infer<typeof revisionTimeSchema>;

export const reportScopeSchema = z.object({
  generatedAt: timeSchema,
  /** As asked for, but ending no later than `generatedAt`. */
  period: periodSchema,
  retention: z.object({ months: z.number(), keptFrom: timeSchema, exceeded: z.boolean() }),
  twoPersonRuleOff: z.array(periodSchema),
});
export type ReportScope = z.infer<typeof reportScopeSchema>;

export const revisionFactsSchema = z.object({
  author: z.string(),
  createdAt: timeSchema,
  outside: surveySchema.shape.outside,
});
export type RevisionFacts = z.infer<typeof revisionFactsSchema>;

/** Client sessions are reported by each user's own process, so they can be forged or withheld. */
export const sessionsBegunSchema = z.object({
  /** The whole UTC days that are counted, as far as they are kept. */
  period: periodSchema,
  items: z.array(
    z.object({
      /** What was installed when they began. Null for all revisions, together, that this server did not make. */
      policy: policyRefSchema.nullable(),
      sessions: z.number(),
      devices: z.number(),
      firstAt: timeSchema,
      lastAt: timeSchema,
    }),
  ),
});
export type SessionsBegun = z.infer<typeof sessionsBegunSchema>;

const spanSchema = z.object({ from: z.number(), to: z.number() });

/** What `devices` is worked out from. Times are in milliseconds since 1970. */
const recordsPageSchema = pageOf(
  z.object({
    device: deviceComplianceSchema
      .pick({ id: true, hostname: true, serial: true, platform: true, owner: true })
      .extend({
        enrolledMs: z.number(),
        revokedMs: z.number().nullable(),
        retiredMs: z.number().nullable(),
        /** When it was in service with the labels asked for. */
        spans: z.array(spanSchema.extend({ labels: labelsSchema })).min(1),
      }),
    /** A place in `facts`, and the JSON of the times for which they held. The server passes that on unread. */
    observations: z.array(z.tuple([z.number(), z.string()])),
    /** When an exception let it run a command outside the sandbox. */
    excepted: z.array(spanSchema),
    /** The last that it reported, of any policy. */
    proofs: deviceSchema.shape.proofs,
  }),
).extend({
  /** What reports said. Most devices say the same. */
  facts: z.array(
    z.object({
      locks: z.object(mapLocks(() => lockSchema.partial({ reason: true }))),
      policy: policyRefSchema.nullable(),
      doubt: causeSchema.exclude(['silent', 'revoked', 'pruned', 'lease-expired']).nullable(),
      proofFailure: z.object({ locks: z.array(lockNameSchema), reason: z.string() }).optional(),
      olderAgent: z.literal(true).optional(),
    }),
  ),
  window: spanSchema.extend({ moment: z.boolean(), keptFrom: z.number() }),
  /** What `next` will be in the next page, unless the fleet changes. With it, a caller can ask for two pages at once. */
  afterNext: z.string().optional(),
});
export type RecordsPage = z.infer<typeof recordsPageSchema>;

const selection = periodSchema.extend({ label: fleetFilterSchema.shape.label });

export const complianceRoutes = {
  scope: {
    method: 'GET',
    path: '/v1/compliance/scope',
    summary: "A report's period, the retention, and when the two-person rule was off",
    access: 'reader',
    query: periodSchema.partial(),
    response: reportScopeSchema,
  },
  devices: {
    method: 'GET',
    path: '/v1/compliance/devices',
    summary: "Each device's locks over a period, a page at a time",
    access: 'reader',
    query: pageQuerySchema.extend(selection.shape),
    response: pageOf(deviceComplianceSchema).extend({
      trend: z.array(trendStepSchema),
      revisionTimes: z.array(revisionTimeSchema),
    }),
  },
  records: {
    method: 'GET',
    path: '/v1/compliance/records',
    summary: "Each device's history over a period, from which `lockstep report` counts its time",
    access: 'reader',
    query: pageQuerySchema.extend(selection.shape),
    // A compiled schema checks a fleet's pages faster. It is compiled at its first use.
    response: z.lazy(() => z.compile(recordsPageSchema)),
  },
  revision: {
    method: 'GET',
    path: '/v1/compliance/revision',
    summary:
      'Who made a revision and what it leaves outside the sandbox; null if this server did not make it',
    access: 'reader',
    query: policyRefSchema.extend({ revision: z.coerce.number<number>().int().positive() }),
    response: z.object({ facts: revisionFactsSchema.nullable() }),
  },
  sessions: {
    method: 'GET',
    path: '/v1/compliance/sessions',
    summary: 'How many client sessions began under each revision in a period, or in the week up to a moment',
    access: 'reader',
    query: selection,
    response: sessionsBegunSchema,
  },
  roster: {
    method: 'GET',
    path: '/v1/compliance/roster',
    summary: 'Every lasting device that ever enrolled, with its serial number',
    access: 'reader',
    query: pageQuerySchema,
    response: pageOf(rosterEntrySchema),
  },
  evidence: {
    method: 'GET',
    path: '/v1/compliance/evidence',
    summary: 'One sealed part of an evidence bundle',
    access: 'reader',
    query: selection.extend({ cursor: pageQuerySchema.shape.cursor }),
    response: z.object({
      keys: keyBundleSchema,
      /** JSON texts, exactly as sealed. */
      lines: z.array(z.string()),
      seal: z.string(),
      next: z.string().nullable(),
    }),
  },
} as const satisfies Record<string, Route>;
