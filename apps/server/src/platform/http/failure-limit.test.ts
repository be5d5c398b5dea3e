import { expect, test } from 'vitest';
import { FailureCounts, FAILURES_PER_WINDOW, MAX_NETWORKS, WINDOW_MS } from './failure-limit.js';

function exhausted(address: string) {
  const counts = new FailureCounts();
  for (let count = 0; count < FAILURES_PER_WINDOW; count++) expect(counts.add(address, 0)).toBe(0);
  return counts;
}

test('the wait lasts until the window ends, and further failures do not extend it', () => {
  const counts = exhausted('192.0.2.1');
  expect([0, WINDOW_MS - 1, WINDOW_MS].map((time) => counts.add('192.0.2.1', time))).toEqual([60, 1, 0]);
});

test.each([
  ['192.0.2.1', '::ffff:192.0.2.1', '192.0.2.2'],
  ['2001:db8::1', '2001:0DB8:0:0:ffff::2', '2001:db8:0:1::1'],
  ['2001:db8::1:0:0:0:1', '2001:db8:0:1::', '2001:db8::1'],
])('%s shares a count with %s, and not with %s', (address, same, other) => {
  const counts = exhausted(address);
  expect([counts.add(same, 0), counts.add(other, 0)]).toEqual([60, 0]);
});

test('memory is bounded however many addresses fail', () => {
  const counts = new FailureCounts();
  for (let index = 0; index < 2 * MAX_NETWORKS; index++) counts.add(`10.0.${index >> 8}.${index & 255}`, 0);
  expect(counts.size).toBe(MAX_NETWORKS);
});
