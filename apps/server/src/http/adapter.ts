import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyServerOptions } from 'fastify';
import type { ServerConfig } from '../config/server-config.js';
import { invalidField } from './api-problem.js';
import { sendProblem } from './problem-filter.js';

export function createAdapter({ tls, behindProxy }: ServerConfig): FastifyAdapter {
  const options: FastifyServerOptions = {
    // Only the nearest proxy's word is taken for the caller's address, which is used in logs and rate limits.
    trustProxy: behindProxy && ((_address, hop) => hop === 0),
    // For receiving a request. The wait of a parked poll is not counted.
    requestTimeout: 60_000,
    exposeHeadRoutes: false,
    return503OnClosing: false,
    // The routes' own schemas bound their parameters, and name the one at fault.
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: (_error, _request, reply) => {
      sendProblem(reply, invalidField('url', 'it is not correctly percent-encoded'));
    },
  };
  return new FastifyAdapter(tls ? { ...options, https: tls } : options);
}
