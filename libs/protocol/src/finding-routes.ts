import { findingSchema, lockNameSchema } from '@lockstep/model';
import * as z from 'zod';
import { findingIdSchema, fleetFilterSchema } from './device-routes.js';
import { pageOf, pageQuerySchema, type Route } from './route.js';

/** The findings that share a key, a value and an effect. */
export const commonFindingSchema = findingSchema.pick({ key: true, value: true, effect: true }).extend({
  /** The same for as long as those three are. `GET /v1/devices?finding=ID` lists the devices. */
  id: findingIdSchema,
  /** The locks that they break, or that neutralise them. */
  locks: z.array(lockNameSchema),
  devices: z.number().int(),
  /** Different account names. */
  people: z.number().int(),
  /** That of one of them. */
  message: z.string(),
});
export type CommonFinding = z.infer<typeof commonFindingSchema>;

export const findingFilterSchema = fleetFilterSchema.extend({
  id: findingIdSchema.optional(),
  effect: findingSchema.shape.effect.optional(),
  lock: lockNameSchema.optional(),
});
export type FindingFilter = z.infer<typeof findingFilterSchema>;

export const findingRoutes = {
  commonest: {
    method: 'GET',
    path: '/v1/findings',
    summary: 'The findings on devices that are not revoked, commonest first',
    access: 'reader',
    query: pageQuerySchema.extend(findingFilterSchema.shape),
    response: pageOf(commonFindingSchema),
  },
} as const satisfies Record<string, Route>;
