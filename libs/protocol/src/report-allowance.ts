// How much one device may report, as pure functions. An allowance is kept as the time at which it is full again.
import { MAX_BYTES } from '@lockstep/trust';

export interface Allowance {
  /** How much may come at once. The report that spends the last of it is taken whole, and paid for afterwards. */
  burst: number;
  perHour: number;
  /** A report counts as at least this much. */
  least: number;
}

const KIB = 1024;
const HOUR_MS = 3_600_000;
const MAX_DEBT_MS = 2 * HOUR_MS;

/** In bytes. It lets through an agent's full queue at once, and the largest report every hour, or 256 small ones. */
export const SERVER_ALLOWANCE: Allowance = {
  burst: 64 * KIB * KIB,
  perHour: MAX_BYTES.report,
  least: 8 * KIB,
};
/** The daemon's own two stay well within the server's. This one counts reports that change the state of a lock. */
export const LOCK_CHANGES: Allowance = { burst: 240, perHour: 30, least: 1 };
/** In bytes of new states, for any other change: 256 small reports at once, and then 32 an hour. */
export const OTHER_CHANGES: Allowance = { burst: 4 * KIB * KIB, perHour: 512 * KIB, least: 16 * KIB };

/** How long the next report must wait. Zero if it need not. */
export function waitMs(allowance: Allowance, fullMs: number | null, now: number): number {
  return Math.max(spentMs(allowance, fullMs, now) - burstMs(allowance), 0);
}

/** When the allowance is full again, after some reports that come to `amount` together. */
export function afterSpending(
  allowance: Allowance,
  fullMs: number | null,
  now: number,
  amount: number,
  reports = 1,
): number {
  const costMs = Math.ceil((Math.max(amount, reports * allowance.least) / allowance.perHour) * HOUR_MS);
  return now + Math.min(spentMs(allowance, fullMs, now) + costMs, burstMs(allowance) + MAX_DEBT_MS);
}

function burstMs({ burst, perHour }: Allowance): number {
  return (burst / perHour) * HOUR_MS;
}

function spentMs(allowance: Allowance, fullMs: number | null, now: number): number {
  const spent = Math.max((fullMs ?? 0) - now, 0);
  // Nobody can owe this much, so the clock was ahead. That must not silence a fleet.
  return spent > burstMs(allowance) + 2 * MAX_DEBT_MS ? 0 : spent;
}
