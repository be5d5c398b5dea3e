import { agentRoutes, exceptionRoutes, forgeRoutes, serverRoutes, type Route } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance, FastifyReply, FastifyRequest, RouteOptions } from 'fastify';
import { ApiProblem, noSuchRoute, tooLarge } from '../api-problem.js';
import { Log } from '../log.js';
import { ConcurrencyLimit } from '../traffic/concurrency-limit.js';
import { precedence } from '../traffic/precedence.js';
import type { Authenticators } from './authentication.js';
import { parseBodies, readBody } from './body.js';
import { BodyBudget, bodyLimitOf } from './request-limits.js';
import type { Endpoint } from './serves.js';

/** How many database connections these calls share. `POOL_SIZE` says what takes the others. */
const WIDTH = 4;
const CAPACITY = 1000;

/** An agent waits 20 seconds for an answer. The rest of that is for the work itself, and for the network. */
const PATIENCE_MS = 14_000;
/** A person's call that takes longer, such as a download, no longer slows devices' calls down. */
const PRECEDENCE_MS = 1000;

const UNBATCHED: readonly Route[] = [
  agentRoutes.keys,
  agentRoutes.enroll,
  agentRoutes.renewCredential,
  exceptionRoutes.exchange,
  forgeRoutes.declareBranches,
];

/** Keeps a fleet that enrols or renews its credentials all at once from taking every database connection. */
class DeviceCallLimit {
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

function putFirst(reply: FastifyReply): void {
  const end = (): void => {
    clearTimeout(timer);
    reply.raw.off('close', end);
    precedence.people.end();
  };
  const timer = setTimeout(end, PRECEDENCE_MS).unref();
  reply.raw.once('close', end);
  precedence.people.begin();
}

/**
 * Authenticates, limits and logs every call. It is a Fastify hook and not a Nest guard, so that the body of an
 * unauthenticated call is never read.
 */
@Injectable()
export class Gate {
  /** Every route that the server has registered. */
  readonly routes: Route[] = [];
  private readonly deviceCalls = new DeviceCallLimit();
  private readonly bodyBudget = new BodyBudget();
  private closing = false;

  constructor(private readonly log: Log) {}

  /** Call it before any route is registered. */
  guard(fastify: FastifyInstance, authenticators: Authenticators): void {
    parseBodies(fastify);
    fastify.decorateRequest('caller', '');
    fastify.decorateRequest('identity');
    fastify.decorateRequest('arrivedAt', 0);
    fastify.decorateRequest('isLate', function (this: FastifyRequest) {
      return this.socket.destroyed || performance.now() - this.arrivedAt > PATIENCE_MS;
    });
    fastify.addHook('onRoute', (options) => {
      if (options.config?.page) return;
      const endpoint: Endpoint | undefined = options.config?.endpoint;
      if (!endpoint) {
        throw new Error(
          `${String(options.method)} ${options.url} declares no access. Serve it with @Serves.`,
        );
      }
      // Load balancers and uptime checks often ask with HEAD.
      if (endpoint.route === serverRoutes.health) options.method = ['GET', 'HEAD'];
      this.deviceCalls.confine(endpoint.route, options);
      this.routes.push(endpoint.route);
    });
    fastify.addHook('onRequest', (request, reply) => this.admit(request, reply, authenticators));
    fastify.addHook('onSend', (_request, reply, payload, done) => {
      if (!reply.hasHeader('cache-control')) reply.header('cache-control', 'no-store');
      reply.header('x-content-type-options', 'nosniff');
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

  private async admit(
    request: FastifyRequest,
    reply: FastifyReply,
    { people, devices }: Authenticators,
  ): Promise<void> {
    if (this.closing) throw new ApiProblem('unavailable', 'The server is shutting down. Try again shortly.');
    const { endpoint, page } = request.routeOptions.config;
    if (!endpoint && !page) throw noSuchRoute();

    const access = endpoint?.route.access ?? 'public';
    request.arrivedAt = performance.now();
    if (access === 'device') request.caller = await devices.authenticate(request);
    else if (access !== 'public') {
      putFirst(reply);
      request.identity = await people.authenticate(request, access);
    }

    const limit = bodyLimitOf(endpoint);
    const chunked = request.headers['transfer-encoding'] !== undefined;
    const bytes = chunked ? limit : Number(request.headers['content-length'] ?? 0);
    if (bytes > limit) throw tooLarge(limit);
    if (endpoint) this.bodyBudget.reserve(endpoint, bytes, request, reply);
    // No parser sees the body of a GET, and only its end shows that a chunked one is empty.
    if (chunked && limit === 0) await readBody(request, request.raw);
  }

  /** Logs the route's pattern and never the URL or a header, where a caller may have put a secret. */
  private record(request: FastifyRequest, reply: FastifyReply): void {
    const { method, routeOptions, caller } = request;
    const access = routeOptions.config.page ? 'public' : routeOptions.config.endpoint?.route.access;
    const routine = reply.statusCode === 200 && (access === 'public' || access === 'device');
    if (routine && !this.log.showsDebug) return;
    this.log[routine ? 'debug' : 'info'](
      {
        method,
        route: routeOptions.url,
        status: reply.statusCode,
        ms: Math.round(reply.elapsedTime),
        caller,
        ip: request.ip,
      },
      'request',
    );
  }
}
