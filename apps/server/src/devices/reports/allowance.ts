// How much one device may report, as pure functions. A device's row keeps the time at which its allowance is full
// again, so the limit holds across replicas and restarts.
import { MAX_BYTES } from '@lockstep/trust';
import { ApiProblem } from '../../platform/index.js';

const HOUR_MS = 3_600_000;
/** The largest report, so that no device is held up for reporting hourly. */
const BYTES_AN_HOUR = MAX_BYTES.report;
/** A report counts as at least this, which allows 256 an hour. */
const LEAST_BYTES = 8 * 1024;
/** 64 MiB may come at once, which is all that an agent queues while it is offline. */
const BURST_MS = 32 * HOUR_MS;
/** The call that spends the last of the allowance is taken whole, and paid for afterwards. */
const MAX_DEBT_MS = 2 * HOUR_MS;

/** The error for a device that must wait, or null. */
export function overAllowance(fullMs: number | null, now: number): ApiProblem | null {
  const seconds = Math.ceil((spentMs(fullMs, now) - BURST_MS) / 1000);
  if (seconds <= 0) return null;
  const detail = `This device has sent more reports than the server takes from one device. They stay queued on it, and it may send again in ${seconds} seconds. Look for a program that keeps rewriting a user's settings, or that calls sync without a pause.`;
  return Object.assign(new ApiProblem('rate-limited', detail), { retryAfterSeconds: seconds });
}

/** When the allowance is full again, after a call with this many reports that made the server handle `bytes`. */
export function afterSpending(fullMs: number | null, now: number, reports: number, bytes: number): number {
  const costMs = Math.ceil((Math.max(bytes, reports * LEAST_BYTES) / BYTES_AN_HOUR) * HOUR_MS);
  return now + Math.min(spentMs(fullMs, now) + costMs, BURST_MS + MAX_DEBT_MS);
}

function spentMs(fullMs: number | null, now: number): number {
  const spent = Math.max((fullMs ?? 0) - now, 0);
  // No device can owe this much, so the server's clock was ahead. That must not silence a fleet.
  return spent > BURST_MS + 2 * MAX_DEBT_MS ? 0 : spent;
}
