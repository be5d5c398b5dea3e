import { expect, test } from 'vitest';
import { spreadOf } from './deliveries.js';
import { nextStep, shareOf } from './next-step.js';

const NOW = new Date('2027-01-01T00:00:00Z');
const [OVER, SOAKING] = [NOW, new Date(NOW.getTime() + 1)];
const terms = { stages: [5, 10, 100], soakSeconds: 60, haltAbove: 10 };
const some = (count: number, is: string, stage = 2) =>
  Array.from({ length: count }, () => ({ stage, health: { is, reason: '' } }));

test.each([
  [3, 5, 1],
  [40, 5, 2],
  [41, 5, 3],
  [1000, 1.1, 11],
])('of %d devices, %d%% is %d', (total, percent, share) => {
  expect(shareOf(total, percent)).toBe(share);
});

test.each([
  ['too few have moved', some(9, 'healthy'), OVER, 'fill'],
  ['too few have reported', [...some(7, 'healthy'), ...some(3, 'awaited')], OVER, 'wait'],
  ["only an earlier stage's have", [...some(9, 'healthy', 1), ...some(1, 'awaited')], OVER, 'wait'],
  ['enough have reported', [...some(8, 'healthy'), ...some(2, 'awaited')], null, 'soak'],
  ['the soak is not over', some(10, 'healthy'), SOAKING, 'wait'],
  ['failures are at the threshold', [...some(9, 'healthy'), ...some(1, 'failing')], OVER, 'advance'],
  ['failures are above it', [...some(8, 'awaited'), ...some(2, 'failing')], null, 'halt'],
  ['silence hides that', [...some(7, 'healthy'), ...some(1, 'failing'), ...some(2, 'awaited')], OVER, 'halt'],
])('when %s', (_, moved, soakEndsAt, to) => {
  expect(nextStep({ terms, stage: 2, soakEndsAt }, { total: 100, moved }, NOW).to).toBe(to);
});

test('the median and the 99th percentile are by nearest rank', () => {
  expect(spreadOf(Array.from({ length: 200 }, (_, index) => 200 - index))).toEqual({ median: 100, p99: 198 });
  expect(spreadOf([])).toBeNull();
});
