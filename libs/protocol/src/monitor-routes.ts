import { policyRefSchema } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { impactSchema } from './plan-routes.js';
import type { Route } from './route.js';
import { trafficSchema } from './traffic.js';

const amount = z.number().int();
const named = z.object({ name: z.string().min(1).max(200) });
const limited = z.object({ limit: z.coerce.number<number>().int().min(1).max(1000).default(100) });

export const monitorSchema = policyRefSchema.extend({
  author: z.string(),
  startedAt: timeSchema,
  /** The revision is in force, and its deletion is what is monitored: its devices compare with the policy that they would get. */
  deletion: z.literal(true).optional(),
});
export type Monitor = z.infer<typeof monitorSchema>;

/** It compares settings, so a stopped entry may be unused. Traffic has a route of its own. */
export const monitorResultSchema = monitorSchema.extend({
  compares: z.literal('settings'),
  /** Those that it is meant for, those whose last report compares with it, and those of them that left something out. */
  devices: z.object({ total: amount, reported: amount, incomplete: amount }),
  /** Settings that work today and would stop. A path in its owner's home starts with `~`. */
  stopped: impactSchema.shape.overrides,
  /** Those that it would newly confine or block. `unlisted` counts among the devices that reported on it. */
  extensions: impactSchema.shape.extensions,
  /** The devices that cannot report on it, because their agent lacks a feature that it requires. */
  needNewerAgent: amount,
});
export type MonitorResult = z.infer<typeof monitorResultSchema>;

export const monitorRoutes = {
  list: {
    method: 'GET',
    path: '/v1/monitors',
    summary: 'The revisions that are being monitored',
    access: 'reader',
    response: z.array(monitorSchema),
  },
  show: {
    method: 'GET',
    path: '/v1/monitors/:name',
    summary:
      "Which of people's settings and extensions a monitored revision would stop or confine, those of most people first",
    access: 'reader',
    params: named,
    query: limited,
    response: monitorResultSchema,
  },
  traffic: {
    method: 'GET',
    path: '/v1/monitors/:name/traffic',
    summary: 'What the recorded hosts of its devices would have met under a monitored revision',
    access: 'reader',
    params: named,
    query: limited,
    response: trafficSchema,
  },
  end: {
    method: 'DELETE',
    path: '/v1/monitors/:name',
    summary: 'Stop monitoring it, and the descendants that were published with it',
    access: 'author',
    params: named,
    /** With `revision`, any other monitored one is a `stale-base`. */
    query: z.object({ revision: z.coerce.number<number>().int().positive().optional() }),
    response: z.object({ ended: z.array(policyRefSchema) }),
  },
} as const satisfies Record<string, Route>;
