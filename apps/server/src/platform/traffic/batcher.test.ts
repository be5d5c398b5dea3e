import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Batcher, type BatchRules } from './batcher.js';
import { ConcurrencyLimit } from './concurrency-limit.js';
import { precedence, Urgent } from './precedence.js';

function shouter(rules: Partial<BatchRules<string>> = {}, error = new Error('bad')) {
  const batches: string[] = [];
  const batcher = new Batcher(
    (words: string[]) => {
      batches.push(words.join(' '));
      return words.includes('bad')
        ? Promise.reject(error)
        : Promise.resolve(words.map((word) => word.toUpperCase()));
    },
    { what: 'words', size: 4, capacity: 100, ...rules },
  );
  const ask = (text: string) =>
    Promise.all(text.split(' ').map((word) => batcher.ask(word).catch((failure: unknown) => failure)));
  return { batches, batcher, ask };
}

test('callers that ask together share batches, and each gets its own answer', async () => {
  const { batches, ask } = shouter();
  expect(await ask('a b c d e')).toEqual(['A', 'B', 'C', 'D', 'E']);
  expect(batches).toEqual(['a b c d', 'e']);
});

test('questions with one key stay apart and in order, and a heavy one goes alone', async () => {
  const { batches, ask } = shouter({ size: 6, keyOf: (word) => word[0], weightOf: (word) => word.length });
  await ask('a1 a2 b1 a3 heaviest c');
  expect(batches).toEqual(['a1 b1', 'a2', 'a3', 'heaviest', 'c']);
});

test('a question that fails its batch fails alone, but an outage is not tried again', async () => {
  expect(await shouter().ask('a bad c d')).toEqual(['A', new Error('bad'), 'C', 'D']);
  const outage = new Error('Connection terminated');
  const { batches, ask } = shouter({}, outage);
  expect(await ask('a bad')).toEqual([outage, outage]);
  expect(batches).toHaveLength(1);
});

test('a full queue turns callers away until it has room again', async () => {
  const { ask } = shouter({ capacity: 2 });
  expect(await ask('a b c')).toMatchObject([
    'A',
    'B',
    { code: 'unavailable', retryAfterSeconds: expect.any(Number) },
  ]);
  expect(await ask('c d')).toEqual(['C', 'D']);
});

test('a caller that is late when its turn comes is turned away with no work done, and frees its room', async () => {
  const { batches, batcher, ask } = shouter({ capacity: 2 });
  const [late, inTime] = [
    batcher.ask('a', { isLate: () => true }),
    batcher.ask('b', { isLate: () => false }),
  ];
  await expect(late).rejects.toMatchObject({ code: 'unavailable', retryAfterSeconds: expect.any(Number) });
  expect(await inTime).toBe('B');
  expect(await ask('c d')).toEqual(['C', 'D']);
  expect(batches).toEqual(['b', 'c d']);
});

test("a large batch waits for a person's call to end, and a small one does not", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { batches, ask } = shouter({ size: 100 });
  precedence.people.begin();
  expect(await ask('a')).toEqual(['A']);
  const many = ask('b '.repeat(40).trim());
  while (vi.getTimerCount() === 0 && batches.length === 1) await nextTurn();
  const before = [...batches];
  precedence.people.end();
  expect(await many).toHaveLength(40);
  expect(before).toEqual(['a']);
});

test('work gives way until all that is urgent has ended, but not for ever', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const [urgent, went] = [new Urgent(1000), vi.fn<() => void>()];
  await urgent.giveWay();
  urgent.begin();
  urgent.begin();
  const waiting = urgent.giveWay().then(went);
  urgent.end();
  await vi.advanceTimersByTimeAsync(999);
  expect(went).not.toHaveBeenCalled();
  urgent.end();
  await waiting;

  urgent.begin();
  await Promise.all([urgent.giveWay(), vi.advanceTimersByTimeAsync(1000)]);
  expect(urgent.underWay).toBe(1);
});

test('a limit runs no more than its width, and a call that fails gives up its place', async () => {
  const limit = new ConcurrencyLimit('calls', 1, 1);
  const started: string[] = [];
  let fail!: (error: Error) => void;
  const first = limit.run(() => new Promise((_resolve, reject) => (fail = reject)));
  const second = limit.run(() => started.push('second'));
  await expect(limit.run(() => started.push('third'))).rejects.toMatchObject({ code: 'unavailable' });
  expect(started).toEqual([]);
  fail(new Error('failed'));
  await expect(first).rejects.toThrow('failed');
  await second;
  await limit.run(() => started.push('fourth'));
  expect(started).toEqual(['second', 'fourth']);
});
