import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ActivityCache } from './activity-cache.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

/** Its database has no rows, and notes whose it is asked for. What the rows add up to is tested on PostgreSQL. */
function started() {
  const state = { sequence: 1, oldestDay: 1, changed: [] as number[] };
  const loaded: number[] = [];
  const query = async (sql: string, [first]: [any]) => {
    if (sql.includes('AS changed'))
      return [{ ...state, changed: first < state.sequence ? state.changed : [] }];
    loaded.push(...first);
    return [];
  };
  const cache = new ActivityCache(
    { scan: (work: () => unknown) => work(), manager: { query } } as any,
    console as any,
  );
  cache.onApplicationBootstrap();
  const ask = async (positions: number[]) => {
    for await (const _ of cache.of(positions));
    return loaded.splice(0);
  };
  const wait = async (ms: number) => {
    await vi.advanceTimersByTimeAsync(ms);
    await new Promise(setImmediate);
    return loaded.splice(0);
  };
  return { state, ask, wait };
}

test('a replica reads only the devices that it is asked about, and again only when they change', async () => {
  const { state, ask, wait } = started();
  expect(await wait(5 * MINUTE)).toEqual([]);
  expect(await ask([1, 2])).toEqual([1, 2]);
  expect(await ask([1, 2, 3])).toEqual([3]);
  Object.assign(state, { sequence: 2, changed: [2, 9] });
  expect(await wait(MINUTE)).toEqual([2]);
  state.oldestDay++;
  expect(await ask([1, 2, 3])).toEqual([]);
  state.sequence = 1;
  expect(await ask([1, 2, 3])).toEqual([1, 2, 3]);
});

test('it keeps rows from one day to the next, and lets them go when nobody asks', async () => {
  const { ask, wait } = started();
  await ask([1]);
  vi.advanceTimersByTime(25 * HOUR);
  await wait(MINUTE);
  expect(await ask([1])).toEqual([]);
  vi.advanceTimersByTime(27 * HOUR);
  await wait(0);
  await wait(MINUTE);
  expect(await ask([1])).toEqual([1]);
});
