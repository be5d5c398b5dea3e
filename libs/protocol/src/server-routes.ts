import { jsonObjectSchema, jsonSchema } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { auditFilterSchema } from './audit-routes.js';
import { orderSchema, pageOf, pageQuerySchema, type Route } from './route.js';
import { roleSchema } from './people-routes.js';

export const auditEventSchema = z.object({
  id: z.number().int(),
  at: timeSchema,
  actor: z.string(),
  /** Such as `policy.published` or `device.revoked`. */
  action: z.string(),
  subject: z.string(),
  details: jsonObjectSchema,
});
export type AuditEvent = z.infer<typeof auditEventSchema>;

export const serverRoutes = {
  health: {
    method: 'GET',
    path: '/healthz',
    summary: '200 once the server and its database are ready',
    access: 'public',
    response: z.object({ status: z.literal('ok') }),
  },
  openApi: {
    method: 'GET',
    path: '/v1/openapi.json',
    summary: 'This API as an OpenAPI document',
    access: 'public',
    response: jsonObjectSchema,
  },
  session: {
    method: 'GET',
    path: '/v1/session',
    summary: 'Whose token this is, and which server answers',
    access: 'reader',
    response: z.object({
      name: z.string(),
      roles: z.array(roleSchema),
      /** The other people who have seen this token. */
      seenBy: z.array(z.string()),
      expiresAt: timeSchema.nullable(),
      /** For a browser's session: what each change must send as `X-CSRF-Token`. */
      csrfToken: z.string().nullable(),
      version: z.string(),
      root: z.string(),
    }),
  },
  audit: {
    method: 'GET',
    path: '/v1/audit/events',
    summary: 'Audit events, oldest or newest first',
    access: 'reader',
    query: pageQuerySchema.extend({ ...auditFilterSchema.shape, order: orderSchema }),
    response: pageOf(auditEventSchema).extend({
      /** Today's, by id, of the devices that the events name. */
      hostnames: z.record(z.string(), z.string()).default({}),
    }),
  },
} as const satisfies Record<string, Route>;

export const metricRoutes = {
  scrape: {
    method: 'GET',
    path: '/metrics',
    summary: "Metrics in Prometheus's text format",
    access: 'reader',
    response: z.string(),
    mediaType: 'text/plain',
  },
} as const satisfies Record<string, Route>;

export const serverSettingSchema = z.object({ name: z.string(), value: jsonSchema, description: z.string() });
export type ServerSetting = z.infer<typeof serverSettingSchema>;

export const settingRoutes = {
  list: {
    method: 'GET',
    path: '/v1/settings',
    summary: "The installation's settings",
    access: 'reader',
    response: z.array(serverSettingSchema),
  },
  set: {
    method: 'PUT',
    path: '/v1/settings/:name',
    summary: 'Change a setting',
    access: 'admin',
    mayWait: true,
    params: z.object({ name: z.string().max(100) }),
    body: z.object({ value: jsonSchema }),
    response: serverSettingSchema,
  },
} as const satisfies Record<string, Route>;
