import { expect, test } from 'vitest';
import { advanced, liveIn } from './exception-record.js';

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
