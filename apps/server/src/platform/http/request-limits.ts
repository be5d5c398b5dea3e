// What the server takes of a request. docs/reference/api.md lists these.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { overloaded } from '../api-problem.js';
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

const RETRY_SECONDS = 5;

/** Bounds the large bodies that are held at once, however many connections bring them. */
export class BodyBudget {
  /** By kind of caller, and by device. */
  private readonly taken = new Map<string, number>();

  /** Keeps `bytes` for the call until it is answered or its caller leaves. Throws if there is no room. */
  reserve(endpoint: Endpoint, bytes: number, { caller, socket }: FastifyRequest, reply: FastifyReply): void {
    const kind = callerKindOf(endpoint);
    if (bytes <= REQUEST_LIMITS.bodyBytes[kind] || socket.destroyed) return;
    const rooms = new Map<string, number>([[kind, REQUEST_LIMITS.roomBytes[kind]]]);
    if (kind === 'device') rooms.set(caller, REQUEST_LIMITS.roomBytesOfOneDevice);
    for (const [room, most] of rooms) {
      if ((this.taken.get(room) ?? 0) + bytes > most) throw overloaded('large requests', RETRY_SECONDS);
    }
    const release = (): void => {
      // Both can close in one turn.
      for (const room of rooms.keys()) this.add(room, -bytes);
      rooms.clear();
      socket.off('close', release);
    };
    for (const room of rooms.keys()) this.add(room, bytes);
    // A reply that waits behind another on its connection does not hear of the connection's end.
    socket.once('close', release);
    reply.raw.once('close', release);
  }

  private add(room: string, bytes: number): void {
    const total = (this.taken.get(room) ?? 0) + bytes;
    if (total > 0) this.taken.set(room, total);
    else this.taken.delete(room);
  }
}
