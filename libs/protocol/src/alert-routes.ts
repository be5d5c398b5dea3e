// What the webhook is told about devices and waiting requests, and how each destination fares.
import type { Labels, LockName, PolicyRef, Verdict } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Route } from './route.js';

export type AlertType = 'device.lapsed' | 'device.recovered' | 'device.tampered' | 'device.silent';

/** What makes a device `non-compliant`: a lock that is broken or unavailable, or a failed proof. */
export type Fault = LockName | 'proof';

/** The `data` of a device's alert. docs/guides/alerts.md defines each field. */
export interface DeviceAlert {
  device: string;
  hostname: string;
  owner: string | null;
  labels: Labels;
  policy: PolicyRef | null;
  verdict: Verdict;
  cause: string;
  /** `device.lapsed`: all that it has now, and those of them that no earlier alert left open. */
  faults?: Fault[];
  newFaults?: Fault[];
  /** `device.lapsed`: no `device.recovered` follows until its hour is over. */
  flapping?: true;
  /** `device.tampered`: the incident's. */
  code?: string;
}

/** Sent beside the audit event of a request that awaits an approver. */
export interface WaitingRequest {
  who: string;
  what: string;
  reason: string | null;
  hostname: string | null;
  owner: string | null;
  url: string | null;
}

/** The webhook has two, so that neither kind of event waits for the other. */
export const QUEUES = ['webhook-audit', 'webhook-alerts', 'slack'] as const;
export type QueueName = (typeof QUEUES)[number];

export const queueStatusSchema = z.object({
  queue: z.enum(QUEUES),
  /** `off` when its variable is not set. `unused` until it has delivered something, or failed to. */
  state: z.enum(['off', 'unused', 'ok', 'failed']),
  pending: z.number().int(),
  /** Since when the oldest pending one has waited. */
  pendingSince: timeSchema.nullable(),
  deliveredAt: timeSchema.nullable(),
  /** Failed attempts since the last delivery, and what went wrong in the latest. */
  failures: z.number().int(),
  problem: z.string().nullable(),
});
export type QueueStatus = z.infer<typeof queueStatusSchema>;

export const alertRoutes = {
  status: {
    method: 'GET',
    path: '/v1/alerts/status',
    summary: 'Whether the webhook and Slack take what is sent, and what waits for each',
    access: 'reader',
    response: z.object({
      queues: z.array(queueStatusSchema),
      /** Where alerts link to. Null if the server does not know its own address. */
      consoleUrl: z.string().nullable(),
    }),
  },
  test: {
    method: 'POST',
    path: '/v1/alerts/test',
    summary: 'Send a test message to each destination that is set',
    access: 'admin',
    response: z.array(
      z.object({ destination: z.enum(['webhook', 'slack']), problem: z.string().nullable() }),
    ),
  },
} as const satisfies Record<string, Route>;
