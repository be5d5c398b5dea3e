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
  /** The limit for a route that sets none of its own. A body up to this size does not count against the budget. */
  bodyBytes: { public: 16 * KIB, device: 128 * KIB, person: 128 * KIB },
  /** The budget: how many bytes of larger bodies one replica holds at once, for each kind of caller. */
  budgetBytes: { public: 8 * MIB, device: 64 * MIB, person: 48 * MIB },
  budgetBytesOfOneDevice: 8 * MIB,
  jsonLevels: 64,
  /** A two-byte JSON value takes a hundred bytes once parsed, and a thousand if it fails its schema. */
  jsonValues: 100_000,
} as const;

export type CallerKind = keyof typeof REQUEST_LIMITS.bodyBytes;

function callerKindOf({ route: { access } }: Endpoint): CallerKind {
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

  /** Reserves `bytes` until the call is answered or its caller leaves. Throws if the budget is spent. */
  reserve(endpoint: Endpoint, bytes: number, { caller, socket }: FastifyRequest, reply: FastifyReply): void {
    const kind = callerKindOf(endpoint);
    if (bytes <= REQUEST_LIMITS.bodyBytes[kind] || socket.destroyed) return;
    const budgets = new Map<string, number>([[kind, REQUEST_LIMITS.budgetBytes[kind]]]);
    if (kind === 'device') budgets.set(caller, REQUEST_LIMITS.budgetBytesOfOneDevice);
    for (const [budget, most] of budgets) {
      if ((this.taken.get(budget) ?? 0) + bytes > most) throw overloaded('large requests', RETRY_SECONDS);
    }
    const release = (): void => {
      // The socket and the reply can both close, so the bytes are given back only the first time.
      for (const budget of budgets.keys()) this.add(budget, -bytes);
      budgets.clear();
      socket.off('close', release);
    };
    for (const budget of budgets.keys()) this.add(budget, bytes);
    // A reply that waits behind another on its connection does not hear of the connection's end.
    socket.once('close', release);
    reply.raw.once('close', release);
  }

  private add(budget: string, bytes: number): void {
    const total = (this.taken.get(budget) ?? 0) + bytes;
    if (total > 0) this.taken.set(budget, total);
    else this.taken.delete(budget);
  }
}
