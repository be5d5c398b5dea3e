// What the server takes of a request. docs/reference/api.md lists these.
import type { Endpoint } from './serves.js';

const KIB = 1024;
const MIB = 1024 * KIB;

export const REQUEST_LIMITS = {
  /** The request line and the headers together. */
  headBytes: 16 * KIB,
  headMs: 20_000,
  /** Of a route that sets no limit of its own. Up to this size, a body takes no room. */
  bodyBytes: { public: 16 * KIB, device: 128 * KIB, person: 128 * KIB },
  /** For the larger bodies that one replica holds at once. Each kind of caller has its own. */
  roomBytes: { public: 8 * MIB, device: 64 * MIB, person: 48 * MIB },
  roomBytesOfOneDevice: 8 * MIB,
  jsonLevels: 64,
  /** A value of two bytes takes a hundred once parsed, and a thousand if its schema finds fault with it. */
  jsonValues: 100_000,
} as const;

export type CallerKind = keyof typeof REQUEST_LIMITS.bodyBytes;

export function callerKindOf({ route: { access } }: Endpoint): CallerKind {
  return access === 'public' || access === 'device' ? access : 'person';
}

export function bodyLimitOf(endpoint: Endpoint | undefined): number {
  if (!endpoint || endpoint.route.method === 'GET') return 0;
  return endpoint.maxBytes ?? REQUEST_LIMITS.bodyBytes[callerKindOf(endpoint)];
}
