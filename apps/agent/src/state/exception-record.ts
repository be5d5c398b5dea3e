// Decides which exceptions are live, with no I/O. Setting the clock back must not revive one, so the record keeps a
// floor: the earliest that the time can be, from signed times and the machine's uptime.
import { leasedExceptionSchema, timeSchema, type LeasedException, type Lease } from '@lockstep/trust';
import * as z from 'zod';

export const recordSchema = z.object({
  format: z.literal(1),
  /** It was at least `timeMs` when the machine had been up for `uptimeMs`. */
  floor: z.object({ timeMs: z.number(), uptimeMs: z.number() }),
  /** What was live when the agent last installed the policy. */
  live: z.array(leasedExceptionSchema),
  /** The ended exceptions by id, each with its expiry then. Only a renewal, which has a later expiry, reopens one. */
  ended: z.record(z.string(), timeSchema),
});
export type ExceptionRecord = z.infer<typeof recordSchema>;

export interface Clocks {
  clockMs: number;
  uptimeMs: number;
}

type Listing = Pick<Lease, 'issuedAt' | 'exceptions'>;

/** The wall clock never raises the floor. Otherwise a clock that was once far ahead would end every later exception. */
function floorOf(record: ExceptionRecord | null, lease: Listing, { uptimeMs }: Clocks): number {
  const signed = Date.parse(lease.issuedAt);
  if (!record) return signed;
  const { timeMs, uptimeMs: then } = record.floor;
  // After a restart, at least the new uptime has passed.
  return Math.max(signed, timeMs + (uptimeMs >= then ? uptimeMs - then : uptimeMs));
}

export function timeOf(record: ExceptionRecord | null, lease: Listing, clocks: Clocks): number {
  return Math.max(clocks.clockMs, floorOf(record, lease, clocks));
}

export function liveIn(record: ExceptionRecord | null, lease: Listing, clocks: Clocks): LeasedException[] {
  const now = timeOf(record, lease, clocks);
  return (lease.exceptions ?? []).filter(({ id, expiresAt }) => {
    const ended = record?.ended[id];
    return Date.parse(expiresAt) > Math.max(now, ended === undefined ? 0 : Date.parse(ended));
  });
}

/** The record as of now. `isOver` names the exceptions that end before their time. */
export function advanced(
  record: ExceptionRecord | null,
  lease: Listing,
  clocks: Clocks,
  isOver: (id: string) => boolean,
): ExceptionRecord {
  const timeMs = floorOf(record, lease, clocks);
  const live = liveIn(record, lease, clocks).filter(({ id }) => !isOver(id));
  const gone = [...(record?.live ?? []), ...(lease.exceptions ?? [])]
    .filter(({ id }) => !live.some((each) => each.id === id))
    .map(({ id, expiresAt }) => [id, expiresAt] as const);
  const ended = [...Object.entries(record?.ended ?? {}), ...gone]
    // Once the floor has passed an expiry, it keeps that exception ended, and the entry can go.
    .filter(([, expiresAt]) => Date.parse(expiresAt) > timeMs)
    .sort(([, a], [, b]) => Date.parse(a) - Date.parse(b));
  return { format: 1, floor: { timeMs, uptimeMs: clocks.uptimeMs }, live, ended: Object.fromEntries(ended) };
}
