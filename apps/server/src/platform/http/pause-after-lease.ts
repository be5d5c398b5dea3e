import type { Socket } from 'node:net';
import { agentRoutes } from '@lockstep/protocol';
import type { FastifyInstance } from 'fastify';
import { inSlices, precedence } from '../traffic/precedence.js';

/** With fewer leases still to send, a pause gains nothing. */
export const MANY_LEASES = 100;

/**
 * A device polls again as soon as it has its lease, and reading that poll costs about as much as another lease. So
 * its connection is not read until the other leases are out. Not for use behind a proxy, whose connections carry
 * people's calls too. Call it before any route is registered.
 */
export function pauseAfterLease(fastify: FastifyInstance): void {
  const paused: Socket[] = [];
  const resumeLater = async (): Promise<void> => {
    await precedence.leases.giveWay();
    await inSlices(paused.splice(0).map((socket) => () => void socket.resume()));
  };
  fastify.addHook('onRoute', (options) => {
    if (options.config?.endpoint?.route !== agentRoutes.poll) return;
    options.onSend = ({ socket }, _reply, payload, done) => {
      if (precedence.leases.underWay >= MANY_LEASES && paused.push(socket.pause()) === 1) void resumeLater();
      done(null, payload);
    };
  });
}
