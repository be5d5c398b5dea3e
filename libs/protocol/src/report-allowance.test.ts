import { expect, test } from 'vitest';
import { afterSpending, SERVER_ALLOWANCE, waitMs } from './report-allowance.js';

const [HOUR, DAY, MIB] = [3_600_000, 86_400_000, 1024 * 1024];

/** How many of these calls are taken, when one is made every `gapMs`. */
function taken(calls: number, gapMs: number, reports: number, bytes: number): number {
  let [fullMs, count] = [null as number | null, 0];
  for (let call = 0; call < calls; call++) {
    if (waitMs(SERVER_ALLOWANCE, fullMs, call * gapMs) > 0) continue;
    fullMs = afterSpending(SERVER_ALLOWANCE, fullMs, call * gapMs, bytes, reports);
    count++;
  }
  return count;
}

test.each([
  ['the largest report every hour for a year', 8760, HOUR, 1, 2 * MIB],
  ['ten months of hourly reports at once', 146, 0, 50, 200_000],
  ["an agent's full queue at once", 32, 0, 2, 2 * MIB],
  ['a sync every 15 seconds for a week', 40_320, 15_000, 1, 1300],
])('%s is never held up', (_, calls, gapMs, reports, bytes) => {
  expect(taken(calls, gapMs, reports, bytes)).toBe(calls);
});

test('a flood is bounded in count and in bytes', () => {
  const secondDay = (bytes: number) => taken(17_280, 10_000, 1, bytes) - taken(8640, 10_000, 1, bytes);
  expect(secondDay(MIB)).toBe(48);
  expect(taken(4000, DAY / 2000, 50, 50_000) - taken(2000, DAY / 2000, 50, 50_000)).toBeLessThan(6200 / 50);
});

test("a time from when the server's clock was ahead holds nobody up", () => {
  expect(waitMs(SERVER_ALLOWANCE, 33 * HOUR, 0)).toBe(HOUR);
  expect(waitMs(SERVER_ALLOWANCE, 365 * DAY, 0)).toBe(0);
});
