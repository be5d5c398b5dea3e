import { digestSchema, LOCK_STATES, lockNameSchema, policyRefSchema, verdictSchema } from '@lockstep/model';
import { auditRangeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { auditRoutes } from './audit-routes.js';
import {
  causeSchema,
  lockTimeSchema,
  periodSchema,
  reportScopeSchema,
  sessionsBegunSchema,
  trendStepSchema,
} from './compliance-routes.js';
import { fleetFilterSchema } from './device-routes.js';
import { poolsSchema } from './pool-routes.js';
import type { Route } from './route.js';

export const REPORT_FORMATS = ['text', 'csv', 'json', 'html'] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

/** `excepted` is compliant but for a command exception. */
export const TIME_VERDICTS = ['compliant', 'excepted', 'non-compliant', 'exempt', 'unknown'] as const;
export type TimeVerdict = (typeof TIME_VERDICTS)[number];

const totalsSchema = z.object({
  devices: z.number(),
  /** Those retired during the period. `verdicts` and `states` leave them out. */
  retired: z.number(),
  /** Those that no longer had the labels at its end, which they leave out too. */
  relabelled: z.number(),
  /** At the end of the period. */
  verdicts: z.record(verdictSchema, z.number()),
  denominatorMs: z.number(),
  /** The denominator by the devices' verdicts. Null in a report of one moment. */
  verdictMs: z.record(z.enum(TIME_VERDICTS), z.number()).nullable(),
  locks: z.record(
    lockNameSchema,
    z.object({ states: z.record(z.enum(LOCK_STATES), z.number()), time: lockTimeSchema.nullable() }),
  ),
  unvouchedMs: z.partialRecord(causeSchema, z.number()),
  behindMs: z.number(),
  gapMs: z.number(),
  devicesWithOlderAgent: z.number(),
  lapses: z.number(),
  devicesWithLapses: z.number(),
  /** Those whose sandbox was unobserved for their whole denominator. */
  devicesNeverObserved: z.number(),
  trend: z.array(trendStepSchema),
});
export type Totals = z.infer<typeof totalsSchema>;

/** A part of the report, and the controls of each framework for which an auditor may take it as evidence. */
const controlSchema = z.object({
  part: z.string(),
  shows: z.string(),
  soc2: z.array(z.string()),
  iso27001: z.array(z.string()),
});
const controlsSchema = z.object({ limits: z.string(), items: z.array(controlSchema) });
export type Controls = z.infer<typeof controlsSchema>;

const reportSummarySchema = reportScopeSchema.extend({
  /** The result in words: of the whole period, or of the one moment. */
  headline: z.string(),
  controls: controlsSchema,
  denominator: z.string(),
  notices: z.array(z.string()),
  totals: totalsSchema,
  revisions: z.array(policyRefSchema.extend({ devices: z.number() })),
  /** How many were in force on a listed device. */
  exceptions: z.number(),
  sessions: sessionsBegunSchema,
  pools: poolsSchema,
});
export type ReportSummary = z.infer<typeof reportSummarySchema>;

const chainCheckSchema = z.discriminatedUnion('ok', [
  auditRangeSchema.pick({ count: true, head: true }).extend({
    ok: z.literal(true),
    checkpoints: z.object({ verified: z.number(), revoked: z.number() }),
  }),
  z.object({
    ok: z.literal(false),
    /** As from `lockstep audit verify`, which speaks of an export's lines. */
    code: z.string(),
    message: z.string(),
    /** The id that belongs where the check stopped. Null when no one event is at fault. */
    event: z.number().nullable(),
  }),
]);
export type ChainCheck = z.infer<typeof chainCheckSchema>;

const labelled = { label: fleetFilterSchema.shape.label };
/** With no times, now. With `from` alone, until now. */
const selectionSchema = periodSchema.partial().extend(labelled);
export type ReportSelection = z.infer<typeof selectionSchema>;

const file = { method: 'GET', access: 'reader', response: z.string() } as const;

/** What `lockstep` puts together from pages, made whole by the server. */
export const downloadRoutes = {
  summary: {
    method: 'GET',
    path: '/v1/compliance/summary',
    summary: "A compliance report's totals",
    access: 'reader',
    query: selectionSchema,
    response: reportSummarySchema,
  },
  report: {
    ...file,
    path: '/v1/compliance/report',
    summary: 'A compliance report, as a file',
    query: selectionSchema.extend({
      format: z.enum(REPORT_FORMATS),
      /** How many devices and lapses `html` and `text` list. The server holds that many in memory. */
      rows: z.coerce.number<number>().int().min(1).max(10_000).optional(),
    }),
    mediaType: '*/*',
  },
  evidence: {
    ...file,
    path: '/v1/compliance/bundle',
    summary: 'A whole evidence bundle, as a file',
    query: periodSchema.extend(labelled),
    mediaType: 'application/jsonl',
  },
  audit: {
    ...file,
    path: '/v1/audit/export',
    summary: 'A sealed audit export, as a file',
    query: auditRoutes.range.query,
    mediaType: 'application/jsonl',
  },
  chainCheck: {
    method: 'GET',
    path: '/v1/audit/check',
    summary: "The server's own check of the whole audit chain",
    access: 'reader',
    query: z.object({ contains: digestSchema.optional() }),
    response: chainCheckSchema,
  },
} as const satisfies Record<string, Route>;
