import { expect, test } from 'vitest';
import { advanced, corrected, liveIn, tellsTheTime, type ExceptionRecord } from './exception-record.js';

const T = Date.parse('2030-01-01T00:00:00Z');
const iso = (seconds: number) => new Date(T + seconds * 1000).toISOString();
const at = (clock: number, uptime: number) => ({ clockMs: T + clock * 1000, uptimeMs: uptime * 1000 });
const lease = (expiry: number, issued = 0) => ({
  issuedAt: iso(issued),
  exceptions: [{ id: 'a', kind: 'domain' as const, value: 'a.example.com', expiresAt: iso(expiry) }],
});
const never = () => false;
const first = advanced(null, lease(100), at(0, 500), never);

test('a clock set back does not extend an exception, also over a restart', () => {
  expect(liveIn(first, lease(100), at(-9999, 599))).toHaveLength(1);
  expect(liveIn(first, lease(100), at(-9999, 600))).toEqual([]);
  const later = advanced(first, lease(100), at(-9999, 560), never);
  expect(liveIn(later, lease(100), at(-9999, 39))).toHaveLength(1);
  expect(liveIn(later, lease(100), at(-9999, 40))).toEqual([]);
  expect(liveIn(later, lease(100, 100), at(-9999, 1))).toEqual([]);
});

test('a clock that was ahead ends it for good, and spoils no renewal', () => {
  const ended = advanced(first, lease(100), at(9999, 501), never);
  expect(liveIn(ended, lease(100), at(2, 502))).toEqual([]);
  expect(liveIn(ended, lease(200), at(2, 502))).toHaveLength(1);
});

test('one that a lease dropped, or that was ended early, stays ended when a lease lists it again', () => {
  const dropped = advanced(first, { issuedAt: iso(1) }, at(1, 501), never);
  const early = advanced(first, lease(100), at(1, 501), () => true);
  for (const record of [dropped, early])
    expect(advanced(record, lease(100, 2), at(2, 502), never).live).toEqual([]);
  expect(advanced(first, lease(100, 2), at(2, 502), never).live).toHaveLength(1);
});

const YEAR = 365 * 86_400;
/** Takes a lease that tells the time. */
const taking = (record: ExceptionRecord, listing: ReturnType<typeof lease>, clocks: ReturnType<typeof at>) =>
  advanced(corrected(record, listing, clocks), listing, clocks, never);

test("after the server's clock was a year ahead, a new exception works, and ends on time", () => {
  const stuck = advanced(null, { issuedAt: iso(YEAR) }, at(0, 500), never);
  expect(advanced(stuck, lease(100, 10), at(10, 510), never).live).toEqual([]);
  const mended = taking(stuck, lease(100, 10), at(10, 510));
  expect(liveIn(mended, lease(100, 10), at(-9999, 599))).toHaveLength(1);
  expect(liveIn(mended, lease(100, 10), at(-9999, 600))).toEqual([]);
});

test('a lower floor revives nothing that had ended, whether or not the record had seen it end', () => {
  const seen = advanced(first, lease(100), at(-9999, 700), never);
  for (const record of [first, seen]) {
    expect(taking(record, lease(100, 1), at(-9999, 701)).live).toEqual([]);
    expect(taking(record, lease(300, 1), at(-9999, 701)).live).toHaveLength(1);
  }
});

test.each([
  ['a lease was held back', lease(1000), lease(1000, 1), 401],
  ["the server's clock was ahead at its approval", lease(YEAR + 1000, YEAR), lease(YEAR + 1000, 600), 1000],
])('a lower floor extends no live exception when %s', (_, before, after, end) => {
  const lowered = taking(advanced(null, before, at(0, 0), never), after, at(-9999, 600));
  const later = advanced(lowered, after, at(-9999, 900), never);
  expect(liveIn(later, after, at(-9999, 999))).toMatchObject([{ expiresAt: iso(end) }]);
  expect(liveIn(later, after, at(-9999, 1000))).toEqual([]);
});

test("an imported lease tells the time only if it shows that the server's clock went back", () => {
  expect(tellsTheTime(lease(9, 5), lease(9, 1), 'file')).toBe(false);
  expect(tellsTheTime(lease(9, 5), null, 'file')).toBe(false);
  expect(tellsTheTime(lease(9, 5), lease(9, YEAR), 'file')).toBe(true);
  expect(tellsTheTime(lease(9, 5), lease(9, 1), 'poll')).toBe(true);
});

test('the record of ended exceptions is bounded', () => {
  const exceptions = Array.from({ length: 500 }, (_, id) => ({ ...lease(id).exceptions[0]!, id: `e${id}` }));
  const { ended } = advanced(null, { issuedAt: iso(999), exceptions }, at(999, 0), never);
  expect(Object.keys(ended)).toEqual(exceptions.slice(-200).map(({ id }) => id));
});
