import type { Route } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Callers } from '../access/callers.js';
import { Log } from '../logging/log.js';
import { ApiProblem } from './api-problem.js';
import type { Endpoint } from './serves.js';

const DEFAULT_BODY_BYTES = 128 * 1024;

/** What every call passes. It is a Fastify hook and not a Nest guard, so that no stranger's body is read. */
@Injectable()
export class Gate {
  /** Every route that the server has registered. */
  readonly routes: Route[] = [];
  private closing = false;

  constructor(
    private readonly callers: Callers,
    private readonly log: Log,
  ) {}

  /** Call it before any route is registered. */
  guard(fastify: FastifyInstance): void {
    fastify.decorateRequest('caller', '');
    fastify.decorateRequest('identity');
    fastify.addHook('onRoute', (options) => {
      const endpoint: Endpoint | undefined = options.config?.endpoint;
      if (!endpoint) {
        throw new Error(
          `${String(options.method)} ${options.url} declares no access. Serve it with @Serves.`,
        );
      }
      options.bodyLimit = endpoint.maxBytes ?? DEFAULT_BODY_BYTES;
      this.routes.push(endpoint.route);
    });
    fastify.addHook('onRequest', (request) => this.admit(request));
    fastify.addHook('onSend', (_request, reply, payload, done) => {
      reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff');
      if (this.closing) reply.header('connection', 'close');
      done(null, payload);
    });
    fastify.addHook('onResponse', (request, reply, done) => {
      this.record(request, reply);
      done();
    });
  }

  /** Turns new calls away, and closes each connection once its call is answered. */
  close(): void {
    this.closing = true;
  }

  private async admit(request: FastifyRequest): Promise<void> {
    if (this.closing) throw new ApiProblem('unavailable', 'The server is shutting down. Try again shortly.');
    const route = request.routeOptions.config.endpoint?.route;
    if (!route) throw new ApiProblem('not-found', 'There is no such route. /v1/openapi.json lists them.');
    await this.callers.admit(route.access, request);
  }

  /** Logs the route's pattern and never the URL or a header, where a caller may have put a secret. */
  private record({ method, routeOptions, caller, ip }: FastifyRequest, reply: FastifyReply): void {
    const access = routeOptions.config.endpoint?.route.access;
    const routine = reply.statusCode === 200 && (access === 'public' || access === 'device');
    this.log[routine ? 'debug' : 'info'](
      {
        method,
        route: routeOptions.url,
        status: reply.statusCode,
        ms: Math.round(reply.elapsedTime),
        caller,
        ip,
      },
      'request',
    );
  }
}
