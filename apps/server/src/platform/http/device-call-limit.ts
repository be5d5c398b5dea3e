import { agentRoutes, exceptionRoutes, forgeRoutes, type Route } from '@lockstep/protocol';
import type { RouteOptions } from 'fastify';
import { ConcurrencyLimit } from '../traffic/concurrency-limit.js';

/** How many database connections these calls share. `POOL_SIZE` says what takes the others. */
const WIDTH = 4;
const CAPACITY = 1000;

const UNBATCHED: readonly Route[] = [
  agentRoutes.keys,
  agentRoutes.enroll,
  agentRoutes.renewCredential,
  exceptionRoutes.exchange,
  forgeRoutes.declareBranches,
];

/** Keeps a fleet that enrols or renews its credentials all at once from taking every database connection. */
export class DeviceCallLimit {
  private readonly limit = new ConcurrencyLimit("devices' calls waiting", WIDTH, CAPACITY);

  confine(route: Route, options: RouteOptions): void {
    if (!UNBATCHED.includes(route)) return;
    const { handler } = options;
    const { limit } = this;
    options.handler = function (request, reply) {
      return limit.run(() => handler.call(this, request, reply));
    };
  }
}
