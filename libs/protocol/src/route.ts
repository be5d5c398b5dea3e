import type * as z from 'zod';

/** `device` takes a device's credential and `admin` an administrator's token. Neither opens the other. */
export type Access = 'public' | 'device' | 'admin';

/** One HTTP route. The server's controllers, its OpenAPI document and the client all derive from these. */
export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With `:name` for each of `params`. */
  path: string;
  summary: string;
  access: Access;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** The body of the 200 reply. */
  response: z.ZodType;
}

type Part<R extends Route, K extends 'params' | 'query' | 'body'> = R[K] extends z.ZodType
  ? Record<K, z.input<R[K]>>
  : unknown;

export type RequestOf<R extends Route> = Part<R, 'params'> & Part<R, 'query'> & Part<R, 'body'>;
export type ResponseOf<R extends Route> = z.output<R['response']>;
