// Decides which exceptions are live, with no I/O. Setting the clock back must not revive one, so the record keeps a
// floor: the earliest that the time can be, from signed times and the machine's uptime. The server's clock can be wrong
// too, so a new lease may lower the floor. That gives no time back to any exception that the record knows.
import { leasedExceptionSchema, timeSchema, type Lease } from '@lockstep/trust';
import * as z from 'zod';

/** A floor this far past a new lease's date is wrong. Less may be the time that the lease took to arrive. */
const DELIVERY_MS = 60_000;
/** How many ended exceptions are remembered after the floor has passed them. A lease lists 100 at most. */
const PASSED_KEPT = 200;

/** One that was live when the floor was lowered ends that much earlier. `signedExpiry` is then what its lease says. */
const liveSchema = leasedExceptionSchema.extend({ signedExpiry: timeSchema.optional() });
type LiveException = z.infer<typeof liveSchema>;

export const recordSchema = z.object({
  format: z.literal(1),
  /** It was at least `timeMs` when the machine had been up for `uptimeMs`. */
  floor: z.object({ timeMs: z.number(), uptimeMs: z.number() }),
  /** What was live when the agent last installed the policy. */
  live: z.array(liveSchema),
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

export function liveIn(record: ExceptionRecord | null, lease: Listing, clocks: Clocks): LiveException[] {
  const now = timeOf(record, lease, clocks);
  return (lease.exceptions ?? []).flatMap((listed) => {
    const { id, expiresAt } = listed;
    const ended = record?.ended[id];
    if (ended !== undefined && Date.parse(expiresAt) <= Date.parse(ended)) return [];
    const own = record?.live.find((each) => each.id === id && each.signedExpiry === expiresAt) ?? listed;
    return Date.parse(own.expiresAt) > now ? [own] : [];
  });
}

/**
 * Whether the date of `taken`, which has just replaced `held`, outweighs the floor. An answer to a poll was signed just
 * now. A file may be of any age, so it counts only if it shows that the server's clock was set back.
 */
export function tellsTheTime(taken: Listing, held: Listing | null, from: 'poll' | 'file'): boolean {
  return from === 'poll' || (held !== null && Date.parse(taken.issuedAt) < Date.parse(held.issuedAt));
}

/** The record with its floor brought down to the date of a lease that `tellsTheTime`. */
export function corrected(record: ExceptionRecord, lease: Listing, clocks: Clocks): ExceptionRecord {
  const timeMs = Date.parse(lease.issuedAt);
  const aheadMs = floorOf(record, lease, clocks) - timeMs;
  if (aheadMs <= DELIVERY_MS) return record;
  const live = record.live.map((each) => ({
    ...each,
    expiresAt: new Date(Date.parse(each.expiresAt) - aheadMs).toISOString(),
    signedExpiry: each.signedExpiry ?? each.expiresAt,
  }));
  return { ...record, floor: { timeMs, uptimeMs: clocks.uptimeMs }, live };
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
  const known: LiveException[] = [...(record?.live ?? []), ...(lease.exceptions ?? [])];
  const gone = known
    .filter(({ id }) => !live.some((each) => each.id === id))
    .map(({ id, expiresAt, signedExpiry }) => [id, signedExpiry ?? expiresAt] as const);
  const ended = [...Object.entries(record?.ended ?? {}), ...gone]
    .sort(([, a], [, b]) => Date.parse(a) - Date.parse(b))
    .filter(([id], index, all) => all.findLastIndex(([other]) => other === id) === index);
  // The floor keeps these ended only until it is lowered, so the latest stay.
  const passed = ended.filter(([, expiresAt]) => Date.parse(expiresAt) <= timeMs).length;
  return {
    format: 1,
    floor: { timeMs, uptimeMs: clocks.uptimeMs },
    live,
    ended: Object.fromEntries(ended.slice(Math.max(0, passed - PASSED_KEPT))),
  };
}
