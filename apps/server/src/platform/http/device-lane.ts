import { agentRoutes, exceptionRoutes, forgeRoutes, type Route } from '@lockstep/protocol';
import type { RouteOptions } from 'fastify';
import { Lane } from '../traffic/lane.js';

/**
 * Polls and reports go in batches, on six connections at most: credentials, standings, merge hints, contacts and two
 * for reports. Devices' other calls share four. The rest of the pool is left for people and timed jobs.
 */
export const POOL_SIZE = 16;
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
export class DeviceLane {
  private readonly lane = new Lane("devices' calls waiting", WIDTH, CAPACITY);

  confine(route: Route, options: RouteOptions): void {
    if (!UNBATCHED.includes(route)) return;
    const { handler } = options;
    const { lane } = this;
    options.handler = function (request, reply) {
      return lane.run(() => handler.call(this, request, reply));
    };
  }
}
