import {
  heldLeaseSchema,
  counterSchema,
  keyBundleSchema,
  MAX_BYTES,
  offerSchema,
  PART_NAMES,
  stateHashSchema,
  timeSchema,
} from '@lockstep/trust';
import { policyRefSchema } from '@lockstep/model';
import * as z from 'zod';
import type { Route } from './route.js';

export const MAX_WAIT_SECONDS = 55;
export const MAX_REPORTS_PER_CALL = 50;
/** A call's reports and states together; any one report fits with its states. */
export const MAX_REPORT_BATCH_BYTES = MAX_BYTES.report;
export const MAX_AGENT_REPLY_BYTES = 8 * 1024 * 1024;

const proof = z.string().max(MAX_BYTES.deviceProof);
const enrolled = z.object({ device: z.uuid() });

export const pollSchema = z.object({
  /** The number of the newest key set that the device holds. */
  keySet: counterSchema,
  lease: heldLeaseSchema.nullable(),
  /** The revision that the device has, which the server then need not send. */
  policy: policyRefSchema.nullable(),
  /** The same for the revision that it monitors. Left out, it is null. */
  monitored: policyRefSchema.nullable().optional(),
  /** The last request for a proof that the device heard. Left out, it is null. */
  proofRequest: timeSchema.nullable().optional(),
  /** The document features that the agent has. Older servers lease exceptions only to an agent that lists them. */
  features: z.array(z.string().max(100)).max(100).optional(),
  /** How long the server may hold the call while nothing changes. */
  waitSeconds: z.number().int().min(0).max(MAX_WAIT_SECONDS),
});
export type Poll = z.infer<typeof pollSchema>;

export const agentRoutes = {
  keys: {
    method: 'GET',
    path: '/v1/agent/keys',
    summary: 'The signed key set and the whole root chain',
    access: 'public',
    response: keyBundleSchema,
  },
  enroll: {
    method: 'POST',
    path: '/v1/agent/enroll',
    summary: 'Enrol a device with a token and a proof of its key; repeating it spends no further use',
    access: 'public',
    body: z.object({ token: z.string().max(200), proof }),
    response: enrolled.extend({ ephemeral: z.boolean().optional() }),
  },
  renewCredential: {
    method: 'POST',
    path: '/v1/agent/credential',
    summary: "Replace a device's bearer credential, on a proof of its key",
    access: 'public',
    body: z.object({ proof }),
    response: enrolled,
  },
  poll: {
    method: 'POST',
    path: '/v1/agent/poll',
    summary: 'Wait for a lease that differs from the one held',
    access: 'device',
    body: pollSchema,
    /** `offer` is null when nothing changed, or when the device holds a digest that the server does not know. */
    response: z.object({
      offer: offerSchema.nullable(),
      /** A hint that the pull request of one of the device's threads has ended. */
      merged: z.boolean().optional(),
      /** When an administrator asked for a proof, if the device has not heard of that. */
      proofRequest: timeSchema.optional(),
    }),
  },
  report: {
    method: 'POST',
    path: '/v1/agent/reports',
    summary: 'Store signed reports, oldest first',
    access: 'device',
    body: z.object({
      reports: z.array(z.string()).min(1).max(MAX_REPORTS_PER_CALL),
      /** The texts of those states that the reports name and the server may lack. */
      states: z
        .array(z.string())
        .max(MAX_REPORTS_PER_CALL * PART_NAMES.length)
        .optional(),
    }),
    response: z.object({
      /**
       * The states that the server lacks. If there is any, it has taken nothing: send the reports again with them.
       * Only a server that knows no states leaves it out.
       */
      missing: z.array(stateHashSchema).optional(),
      /** One result for each report, in order, unless a state is missing. None is worth sending again. */
      results: z.array(
        z.object({ outcome: z.enum(['stored', 'replayed', 'refused']), message: z.string().optional() }),
      ),
      /** An ephemeral device has had its one sync. */
      retired: z.boolean().optional(),
    }),
  },
} as const satisfies Record<string, Route>;

/** One of `activityRoutes`. It is here so that the daemon builds none of the others' schemas. */
export const sendActivityRoute = {
  method: 'POST',
  path: '/v1/agent/activity',
  summary: 'Add a signed batch of activity',
  access: 'device',
  body: z.object({ batch: z.string().max(MAX_BYTES.activity) }),
  /** Whatever the outcome, the batch is not worth sending again. */
  response: z.object({
    outcome: z.enum(['stored', 'replayed', 'refused']),
    message: z.string().optional(),
  }),
} as const satisfies Route;
