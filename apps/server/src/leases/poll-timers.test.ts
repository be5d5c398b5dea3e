import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Ticks } from './poll-timers.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('long waits end together and never late, and a short one keeps its time', () => {
  const [ticks, ended] = [new Ticks(), {} as Record<number, number>];
  for (const ms of [1200, 50_100, 50_400, 50_600]) ticks.within(ms, () => (ended[ms] = performance.now()));
  vi.runAllTimers();
  expect(ended).toEqual({ 1200: 1200, 50_100: 50_000, 50_400: 50_000, 50_600: 50_500 });
});

test('calling off a wait leaves the others, and the last one takes the timer with it', () => {
  const [ticks, ended] = [new Ticks(), [] as string[]];
  const waitAs = (name: string, ms: number) => ticks.within(ms, () => ended.push(name));
  waitAs('kept', 10_100);
  waitAs('called off', 10_200)();
  waitAs('alone', 20_000)();
  expect(vi.getTimerCount()).toBe(1);
  vi.runAllTimers();
  expect(ended).toEqual(['kept']);
});
