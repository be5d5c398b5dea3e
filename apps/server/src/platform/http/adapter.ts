import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyServerOptions } from 'fastify';
import type { ServerConfig } from '../config/server-config.js';
import { invalidField } from '../api-problem.js';
import { connectionLimits, connectionRefuser } from './connections.js';
import { sendProblem } from './problem-filter.js';

export function createAdapter({ tls, behindProxy, requestMs }: ServerConfig): FastifyAdapter {
  const limits = connectionLimits(requestMs);
  const options: FastifyServerOptions = {
    // Only the nearest proxy's word is taken for the caller's address, which is used in logs and rate limits.
    trustProxy: behindProxy && ((_address, hop) => hop === 0),
    requestTimeout: limits.requestTimeout,
    clientErrorHandler: connectionRefuser(requestMs),
    exposeHeadRoutes: false,
    return503OnClosing: false,
    // The routes' own schemas bound their parameters, and name the one at fault.
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: (_error, _request, reply) => {
      sendProblem(reply, invalidField('url', 'it is not correctly percent-encoded'));
    },
  };
  if (!tls) return new FastifyAdapter({ ...options, http: limits });
  return new FastifyAdapter({
    ...options,
    https: { ...tls, ...limits, handshakeTimeout: limits.headersTimeout },
  });
}
