import * as z from 'zod';

export const ROLES = ['admin', 'author', 'approver', 'auditor'] as const;
export type Role = (typeof ROLES)[number];

/** The roles that open each kind of route that people call. */
export const ROLES_WITH = {
  reader: ROLES,
  author: ['admin', 'author'],
  approver: ['admin', 'approver'],
  admin: ['admin'],
} as const satisfies Record<string, readonly Role[]>;

/** `device` takes a device's credential, and the rest but `public` a person's. Neither opens the other. */
export type Access = 'public' | 'device' | keyof typeof ROLES_WITH;

/** One HTTP route. The server's controllers, its OpenAPI document and the client all derive from these. */
export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With `:name` for each of `params`. */
  path: string;
  summary: string;
  access: Access;
  /** The two-person rule may hold the change back, and the reply is then a 202 with a `Waiting`. */
  mayWait?: true;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** The body of the 200 reply. */
  response: z.ZodType;
  /** That body's type, when it is not JSON. A file whose format the caller chooses has any. */
  mediaType?: 'text/plain' | 'application/jsonl' | 'application/gzip' | '*/*';
}

type Part<R extends Route, K extends 'params' | 'query' | 'body'> = R[K] extends z.ZodType
  ? Record<K, z.input<R[K]>>
  : unknown;

export type RequestOf<R extends Route> = Part<R, 'params'> & Part<R, 'query'> & Part<R, 'body'>;
export type ResponseOf<R extends Route> = z.output<R['response']>;

export const pageQuerySchema = z.object({
  /** The `next` of the page before. */
  cursor: z.string().max(1000).optional(),
  limit: z.coerce.number<number>().int().min(1).max(1000).default(200),
});

/** Which end a list starts from. A cursor holds for one order only. */
export const orderSchema = z.enum(['oldest', 'newest']).default('oldest');
export type Order = z.output<typeof orderSchema>;

export function pageOf<T extends z.ZodType>(
  item: T,
): z.ZodObject<{ items: z.ZodArray<T>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}
