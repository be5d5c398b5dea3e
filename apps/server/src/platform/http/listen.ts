import { isIPv6, type AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import type { ServerConfig } from '../config/server-config.js';
import { reasonOf, StartupError } from '../startup-error.js';

/** Starts to listen, and returns the server's URL. */
export async function listen(fastify: FastifyInstance, { host, port, tls }: ServerConfig): Promise<string> {
  try {
    await fastify.listen({ host, port, backlog: 4096 });
  } catch (error) {
    throw new StartupError(
      `Cannot listen on LOCKSTEP_HOST ${host}, LOCKSTEP_PORT ${port}: ${reasonOf(error)}`,
    );
  }
  return urlOf(tls ? 'https' : 'http', host, (fastify.server.address() as AddressInfo).port);
}

export function urlOf(scheme: 'http' | 'https', host: string, port: number): string {
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
