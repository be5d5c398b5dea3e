import { jsonSchema } from '@lockstep/model';
import * as z from 'zod';
import type { Route } from './route.js';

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
