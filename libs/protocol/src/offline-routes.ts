// The files that are carried to and from a machine with no network.
import { policyRefSchema } from '@lockstep/model';
import { offerSchema, timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { agentRoutes } from './agent-routes.js';
import type { Route } from './route.js';

export const MAX_EXPORT_DAYS = 90;

/** The body of an enrolment. It holds the token. */
export const requestFileSchema = agentRoutes.enroll.body.extend({ type: z.literal('lockstep-request') });
export type RequestFile = z.infer<typeof requestFileSchema>;

/** A poll's reply. Nothing outside the offer's signatures is trusted. */
export const leaseFileSchema = z.object({
  type: z.literal('lockstep-lease'),
  device: z.uuid(),
  offer: offerSchema,
});
export type LeaseFile = z.infer<typeof leaseFileSchema>;

export const offlineRoutes = {
  export: {
    method: 'POST',
    path: '/v1/devices/:id/export',
    summary: 'Sign a lease with its policy, to carry to a device that has no network',
    access: 'admin',
    params: z.object({ id: z.uuid() }),
    body: z.object({
      /** Left out: as long as any other lease. */
      lifetimeSeconds: z
        .number()
        .int()
        .min(1)
        .max(MAX_EXPORT_DAYS * 86_400, `an exported lease lasts ${MAX_EXPORT_DAYS} days at most`)
        .optional(),
    }),
    response: z.object({
      file: leaseFileSchema,
      hostname: z.string(),
      policy: policyRefSchema,
      expiresAt: timeSchema,
    }),
  },
} as const satisfies Record<string, Route>;
