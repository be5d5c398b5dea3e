// The HTTP listener: how it is made, how it starts, and the address at which it is reached.
import type { Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { LockstepError } from '@lockstep/model';
import { isLoopback } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyServerOptions } from 'fastify';
import { invalidField } from '../api-problem.js';
import { ServerConfig } from '../config/server-config.js';
import { reasonOf } from '../log.js';
import { connectionLimits, connectionRefuser } from './connections.js';
import { sendProblem } from './problem-filter.js';

export function createAdapter({ tls, behindProxy, requestMs }: ServerConfig): FastifyAdapter {
  const limits = connectionLimits(requestMs);
  const options: FastifyServerOptions & { skipMiddie: boolean } = {
    // Nest would pass every call through a runner of middleware, of which there is none.
    skipMiddie: true,
    // The caller's address, which logs and rate limits use, is taken only from the nearest proxy.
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

/** Starts to listen, and returns the server's URL. */
export async function listen(fastify: FastifyInstance, { host, port, tls }: ServerConfig): Promise<string> {
  try {
    await fastify.listen({ host, port, backlog: 4096 });
  } catch (error) {
    throw new LockstepError(
      'cannot-start',
      `Cannot listen on LOCKSTEP_HOST ${host}, LOCKSTEP_PORT ${port}: ${reasonOf(error)}`,
    );
  }
  return urlOf(tls ? 'https' : 'http', host, (fastify.server.address() as AddressInfo).port);
}

export function urlOf(scheme: 'http' | 'https', host: string, port: number): string {
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

@Injectable()
export class PublicAddress {
  constructor(
    private readonly config: ServerConfig,
    private readonly adapter: HttpAdapterHost,
  ) {}

  /** Where devices reach this server. Off loopback or behind a proxy, only its configuration can say. */
  url(): string | null {
    const { publicUrl, host, behindProxy, tls } = this.config;
    if (publicUrl) return publicUrl;
    if (behindProxy || !isLoopback(host)) return null;
    const listener = this.adapter.httpAdapter.getHttpServer() as Server;
    return urlOf(tls ? 'https' : 'http', host, (listener.address() as AddressInfo).port);
  }
}
