import { labelsSchema } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { periodSchema } from './compliance-routes.js';
import { fleetFilterSchema } from './device-routes.js';
import type { Route } from './route.js';

export const POOL_VERDICTS = ['compliant', 'non-compliant', 'exempt', 'unknown'] as const;

/** The ephemeral devices that one token enrolled in a period. */
export const poolSchema = z.object({
  /** The enrolment token's. */
  id: z.uuid(),
  labels: labelsSchema,
  devices: z.number().int(),
  /** As each reported at its one sync. One that never reported is `unknown`. */
  verdicts: z.record(z.enum(POOL_VERDICTS), z.number().int()),
  lastEnrolledAt: timeSchema,
});
export type Pool = z.infer<typeof poolSchema>;

export const poolsSchema = z.object({ period: periodSchema, items: z.array(poolSchema) });
export type Pools = z.infer<typeof poolsSchema>;

export const poolRoutes = {
  list: {
    method: 'GET',
    path: '/v1/pools',
    summary: 'Ephemeral devices by enrolment token, in a period; for one moment, in the day before it',
    access: 'reader',
    query: periodSchema.partial().extend({ label: fleetFilterSchema.shape.label }),
    response: poolsSchema,
  },
} as const satisfies Record<string, Route>;
