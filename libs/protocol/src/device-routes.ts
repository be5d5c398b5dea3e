import {
  digestSchema,
  findingSchema,
  labelsSchema,
  locksSchema,
  policyRefSchema,
  verdictSchema,
} from '@lockstep/settings';
import { heldLeaseSchema, incidentSchema, machineSchema, timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { labelKeySchema, newLabelsSchema } from './labels.js';
import { pageOf, pageQuerySchema } from './paging.js';
import type { Route } from './route.js';

export const deviceSchema = machineSchema.extend({
  id: z.uuid(),
  labels: labelsSchema,
  /** The revision that the device last reported, in a signed report, that it enforces. */
  policy: policyRefSchema.nullable(),
  /** The revision that it should have. */
  assigned: policyRefSchema.nullable(),
  verdict: verdictSchema,
  /** Why it cannot be vouched for, apart from its locks. */
  doubts: z.array(z.string()),
  locks: locksSchema,
  enrolledAt: timeSchema,
  reportedAt: timeSchema.nullable(),
  revokedAt: timeSchema.nullable(),
});
export type Device = z.infer<typeof deviceSchema>;

export const deviceDetailSchema = deviceSchema.extend({
  lease: heldLeaseSchema.nullable(),
  installedHash: digestSchema.nullable(),
  findings: z.array(findingSchema),
  /** The latest ones, newest first. */
  incidents: z.array(incidentSchema),
});
export type DeviceDetail = z.infer<typeof deviceDetailSchema>;

const identified = z.object({ id: z.uuid() });

export const deviceRoutes = {
  list: {
    method: 'GET',
    path: '/v1/devices',
    summary: 'Devices, a page at a time',
    access: 'admin',
    query: pageQuerySchema.extend({
      /** A whole hostname, or the start of an id. */
      name: z.string().min(1).max(255).optional(),
    }),
    response: pageOf(deviceSchema),
  },
  show: {
    method: 'GET',
    path: '/v1/devices/:id',
    summary: 'One device with its last report',
    access: 'admin',
    params: identified,
    response: deviceDetailSchema,
  },
  label: {
    method: 'PATCH',
    path: '/v1/devices/:id/labels',
    summary: "Set and remove a device's labels",
    access: 'admin',
    params: identified,
    body: z.object({ set: newLabelsSchema.default({}), remove: z.array(labelKeySchema).max(64).default([]) }),
    response: deviceSchema,
  },
  revoke: {
    method: 'POST',
    path: '/v1/devices/:id/revoke',
    summary: 'Refuse a device from now on; its policy stays installed',
    access: 'admin',
    params: identified,
    response: deviceSchema,
  },
} as const satisfies Record<string, Route>;
