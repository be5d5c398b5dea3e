import { expect, test } from 'vitest';
import { Backoff } from './pacing.js';

test('waits double up to a cap, and start again after a success', () => {
  const backoff = new Backoff(() => 1);
  expect(Array.from({ length: 8 }, () => backoff.next())).toEqual([
    500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000,
  ]);
  backoff.reset();
  expect(backoff.next()).toBe(500);
});

test('jitter spreads a wait over half its span, after what the server asked for', () => {
  expect(new Backoff(() => 0).next()).toBe(250);
  expect(new Backoff(() => 0).next(5000)).toBe(5250);
});
