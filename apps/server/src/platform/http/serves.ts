// `@Serves`, which binds a controller method to an entry of the protocol's route tables.
import type { ResponseOf, Route } from '@lockstep/protocol';
import { HttpCode, Req, RequestMapping, RequestMethod, Res } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type * as z from 'zod';
import type { ApiProblem } from '../api-problem.js';
import type { Identity } from './authentication.js';
import { readPart } from './request-parts.js';

/** A handler's answer where it is not a 200 with the route's JSON: a redirect, a page, a file or a change that waits. */
export class RawReply {
  constructor(
    readonly status: number,
    readonly headers: Record<string, string | string[]>,
    readonly body: string | object = '',
  ) {}
}

export interface BodyRules {
  maxBytes?: number;
  /** The handler judges the body's text for itself, so text that no database column takes may reach it. */
  anyText?: boolean;
}

interface Rules extends BodyRules {
  /** For a route that a browser visits: what it gets in the place of `application/problem+json`. */
  onProblem?: (problem: ApiProblem, request: FastifyRequest) => RawReply;
}

export interface Endpoint extends Rules {
  route: Route;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    endpoint?: Endpoint;
    /** The console's own files, which anyone may read. */
    page?: true;
  }
  interface FastifyRequest {
    caller: string;
    identity?: Identity;
    /** By `performance.now`. */
    arrivedAt: number;
    /** Whether the caller has left, or an agent would soon stop waiting for the answer. */
    isLate(): boolean;
  }
}

export interface Call<R extends Route> {
  params: z.output<R['params']>;
  query: z.output<R['query']>;
  body: z.output<R['body']>;
  /** A person's name or a device's id, as the route's access says. Empty on a public route. */
  caller: string;
  /** The person who calls, with their roles. */
  identity: R['access'] extends 'public' | 'device' ? undefined : Identity;
  request: Pick<FastifyRequest, 'ip' | 'url' | 'headers' | 'isLate'>;
  /** Calls back if the caller leaves, and otherwise once it is answered. */
  onClose: (listener: () => void) => void;
}

export type Answer<R extends Route> = Promise<ResponseOf<R>>;
/** For a route that `mayWait`. */
export type Outcome<R extends Route> = Promise<ResponseOf<R> | RawReply>;
type Handler<R extends Route> = (call: Call<R>) => Outcome<R> | ResponseOf<R> | RawReply;

/**
 * Makes a controller method the handler of `route`: its method, path and access, the checks on its request,
 * and its reply, from which the schema strips any field that the route does not declare.
 */
export function Serves<R extends Route>(route: R, rules: Rules = {}) {
  return <H extends Handler<R>>(target: object, key: string, method: TypedPropertyDescriptor<H>): void => {
    const handle = method.value as H;
    const descriptor: PropertyDescriptor = method;
    descriptor.value = async function (
      this: unknown,
      request: FastifyRequest,
      reply: FastifyReply,
    ): Promise<unknown> {
      const call = {
        params: readPart('params', route.params, request.params),
        query: readPart('query', route.query, request.query),
        body: readPart('body', route.body, request.body, rules.anyText),
        caller: request.caller,
        identity: request.identity,
        request: request as Call<R>['request'],
        onClose: (listener) => void reply.raw.once('close', listener),
      } as Call<R>;
      const answer = await handle.call(this, call);
      if (!(answer instanceof RawReply)) return route.response.parse(answer);
      reply.status(answer.status).headers(answer.headers);
      return answer.body;
    };
    Req()(target, key, 0);
    Res({ passthrough: true })(target, key, 1);
    for (const decorate of [
      RequestMapping({ method: RequestMethod[route.method], path: route.path }),
      HttpCode(200),
      RouteConfig({ endpoint: { route, ...rules } satisfies Endpoint }),
    ]) {
      decorate(target, key, descriptor);
    }
  };
}
