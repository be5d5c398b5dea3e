import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Route } from './route.js';

export const proofRoutes = {
  request: {
    method: 'POST',
    path: '/v1/devices/:id/prove',
    summary: 'Ask a device to prove its locks; the result comes with a report',
    access: 'admin',
    params: z.object({ id: z.uuid() }),
    response: z.object({ id: z.uuid(), hostname: z.string(), requestedAt: timeSchema }),
  },
} as const satisfies Record<string, Route>;
