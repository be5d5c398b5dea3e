import * as z from 'zod';
import type { Route } from './route.js';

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
