import type { FastifyReply, FastifyRequest } from 'fastify';
import { overloaded } from '../traffic/overloaded.js';
import { callerKindOf, REQUEST_LIMITS } from './request-limits.js';
import type { Endpoint } from './serves.js';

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
