import { LOCK_NAMES, mapLocks, type LockName } from '@lockstep/model';
import { afterSpending, OTHER_CHANGES, SERVER_ALLOWANCE, waitMs } from '@lockstep/protocol';
import { statesOf } from '@lockstep/trust';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { fingerprintOf, Pacer, type Draft } from './pacer.js';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

beforeEach(
  () => void vi.useFakeTimers({ now: 0, toFake: ['Date', 'performance', 'setTimeout', 'clearTimeout'] }),
);
afterEach(() => void vi.useRealTimers());

interface Machine {
  broken?: LockName[];
  /** The value of a setting that breaks no lock. */
  value?: string;
  installedHash?: string;
}

/** A daemon that scans at each change, and when the pacer asks. */
function daemon() {
  const queue: Draft[] = [];
  let machine: Machine = {};
  let fingerprint: string | undefined;
  const scan = (): void => {
    const { broken = [], value = '', installedHash = null } = machine;
    const now = new Date().toISOString();
    const draft: Draft = {
      device: 'd',
      madeAt: now,
      scannedAt: now,
      machine: { hostname: 'laptop', platform: 'linux', agentVersion: '1' },
      lease: null,
      policy: null,
      installedHash,
      refusal: null,
      locks: mapLocks((name) => ({
        state: broken.includes(name) ? 'broken' : 'held',
        basis: null,
        reason: '',
      })),
      findings: [
        { user: 'u', file: '/f', scope: 'user', key: 'k', value, effect: 'blocked', lock: null, message: '' },
      ],
      survey: null,
      proofs: [],
      features: [],
    };
    for (const each of pacer.admit(draft, fingerprint, false)) {
      queue.push(each);
      fingerprint = fingerprintOf(each);
    }
  };
  const pacer = new Pacer(scan);
  scan();
  return {
    queue,
    change: (next: Machine, afterMs = SECOND): number => {
      vi.advanceTimersByTime(afterMs);
      machine = next;
      scan();
      return Date.now();
    },
    /** When the queue says that a lock's state changed. */
    history: (lock: LockName) =>
      queue
        .filter(({ locks }, index) => index > 0 && locks[lock].state !== queue[index - 1]?.locks[lock].state)
        .map(({ locks, madeAt }) => [locks[lock].state, Date.parse(madeAt)] as const),
  };
}

test('a flood that changes no lock is thinned, and its last state follows by itself', () => {
  const { queue, change } = daemon();
  change({ value: 'first' });
  expect(queue.at(-1)?.findings).toMatchObject([{ value: 'first' }]);
  for (let step = 0; step < 3600; step++) change({ value: `${step}` });
  expect(queue.length).toBeLessThan(300);
  expect(queue.at(-1)?.findings).not.toMatchObject([{ value: '3599' }]);
  vi.advanceTimersByTime(2 * MINUTE);
  expect(queue.at(-1)?.findings).toMatchObject([{ value: '3599' }]);
});

test('amid a flood of large states, a short break has its true times, and a new revision goes at once', () => {
  const { queue, change, history } = daemon();
  const large = (step: number) => `${step}`.padEnd(100_000);
  for (let step = 0; step < 60; step++) change({ value: large(step) });
  const from = change({ value: large(60), broken: ['domains'] });
  const to = change({ value: large(61) });
  expect(history('domains')).toEqual([
    ['broken', from],
    ['held', to],
  ]);
  expect(queue.at(-1)?.findings).toEqual([]);
  change({ value: large(62), installedHash: 'new' });
  expect(queue.at(-1)).toMatchObject({ installedHash: 'new', findings: [{ value: large(62) }] });
});

test('each of a hundred breaks in a row is reported by itself', () => {
  const { change, history } = daemon();
  const times = Array.from({ length: 200 }, (_, step) => change({ broken: step % 2 ? [] : ['sandbox'] }));
  expect(history('sandbox').map(([, at]) => at)).toEqual(times);
});

test('however locks flap, none reads as held while it was broken, and a lone break keeps its true times', () => {
  const { queue, change, history } = daemon();
  const flapping = ['sandbox', 'domains'] as const;
  const breaks = Array.from({ length: 3000 }, (_, step) => {
    const lock = flapping[step % 3];
    return { lock, at: change({ broken: lock ? [lock] : [] }) };
  });
  const mendedAt = Date.now();
  vi.advanceTimersByTime(20 * MINUTE);
  expect(queue.length).toBeLessThan(300);
  for (const name of flapping) {
    const changes = history(name);
    const states = breaks
      .filter(({ lock }) => lock === name)
      .map(({ at }) => changes.findLast(([, from]) => from <= at)?.[0]);
    expect(new Set(states)).toEqual(new Set(['broken']));
    expect(changes.at(-1)).toEqual(['held', mendedAt]);
  }

  for (let step = 0; step < 100; step++) change({ broken: step % 2 ? [] : ['sandbox'] });
  const from = change({ broken: ['readPaths'] });
  expect(history('readPaths')).toEqual([['broken', from]]);
  const to = change({});
  vi.advanceTimersByTime(20 * MINUTE);
  expect(history('readPaths').at(-1)).toEqual(['held', to]);
  expect(queue.map(({ madeAt }) => madeAt)).toEqual(queue.map(({ madeAt }) => madeAt).sort());
});

test("a day of the worst flood stays within the server's allowance", () => {
  const { queue, change } = daemon();
  for (let step = 0; step < 24 * 60; step++) {
    const broken = LOCK_NAMES.filter((_, bit) => (step >> bit) % 2);
    change({ broken, value: `${step}`.padEnd(40_000) }, MINUTE);
  }
  let fullMs = 0;
  for (const draft of queue) {
    const bytes = [...statesOf(draft).states.values()].join().length;
    fullMs = afterSpending(SERVER_ALLOWANCE, fullMs, Date.parse(draft.madeAt), bytes);
  }
  expect(waitMs(SERVER_ALLOWANCE, fullMs, Date.now())).toBe(0);
  expect(fullMs - Date.now()).toBeLessThan(HOUR);
});

test('a return to an earlier state counts in full, since the server reads it again', () => {
  const { queue, change } = daemon();
  for (let step = 0; step < 60; step++) change({ value: `${step % 2}`.padEnd(100_000) });
  const bytes = queue.flatMap((draft) => [...statesOf(draft).states.values()]).join().length;
  expect(bytes).toBeLessThan(1.05 * OTHER_CHANGES.burst);
  change({ broken: ['sandbox'] });
  expect(queue.at(-1)?.locks.sandbox.state).toBe('broken');
});
