import { EXTENSIONS_FEATURE, mapLocks, type LockState } from '@lockstep/model';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { observe, type Observation, type ObservedReport } from '../history/observation.js';
import { iso } from '../history/window.js';
import { RevisionTimes } from './revision-times.js';
import { tally } from './tally.js';
import { Trend } from './trend.js';

const HOUR = 3_600_000;
const ms = (hour: number) => Date.UTC(2026, 2, 1) + hour * HOUR;
const POLICY = { name: 'p', revision: 1, digest: 'a'.repeat(64) };
const lease = (issued = 0, expires = 9999) => ({
  keySet: 1,
  sequence: 1,
  issuedAt: iso(ms(issued)),
  expiresAt: iso(ms(expires)),
  policy: POLICY,
});
const made = (
  hour: number,
  state: LockState = 'held',
  more: Partial<ObservedReport> = {},
): ObservedReport => ({
  madeAt: iso(ms(hour)),
  lease: lease(),
  policy: POLICY,
  refusal: null,
  features: [EXTENSIONS_FEATURE],
  locks: mapLocks(() => ({ state, basis: state === 'held' ? 'enforced' : null, reason: `it is ${state}` })),
  ...more,
});

type Batch = [arrives: number, ...reports: ObservedReport[]];

/** The sandbox lock's figures in hours, for a device that enrolled at hour 0. */
function figures(
  batches: Batch[],
  { from = 0, to = 100, keptFrom = 0, revoked = null as number | null } = {},
) {
  const stored: Observation[] = [];
  for (const [arrives, ...reports] of batches)
    stored.push(
      ...observe(stored.pop(), reports, { enrolledMs: ms(0), receivedMs: ms(arrives) }).observations,
    );
  const window = { from: ms(from), to: ms(to), moment: false, keptFrom: ms(keptFrom) };
  const device = {
    enrolledMs: ms(0),
    revokedMs: revoked && ms(revoked),
    retiredMs: null,
    spans: [window],
    excepted: [],
  };
  const { locks, unvouched, lapses } = tally(device, stored, window, new Trend(window), new RevisionTimes());
  const hours = Object.entries(locks.sandbox.time!).map(([name, value]) => [name.slice(0, -2), value / HOUR]);
  return {
    ...Object.fromEntries([...hours, ...unvouched.map(({ cause, ms: value }) => [cause, value / HOUR])]),
    lapses: lapses.filter(({ lock }) => lock === 'sandbox').map(({ lapsedMs }) => lapsedMs / HOUR),
  };
}

test('time is late only where no prompt report covers it', () => {
  expect(
    figures([
      [1, made(1)],
      [5, made(2), made(3), made(4), made(5)],
    ]),
  ).toMatchObject({ held: 6, late: 2, unobserved: 94 });
  expect(
    figures([
      [1, made(1)],
      [5, made(2, 'broken')],
    ]),
  ).toMatchObject({ held: 1, lapsed: 2, late: 2 });
});

test.each<[string, Partial<ObservedReport>]>([
  ['no-lease', { lease: null }],
  ['unassigned', { lease: { ...lease(), policy: null } }],
  ['lease-expired', { lease: lease(0, 1) }],
  ['refused-offer', { refusal: { kind: 'refusal', code: 'c', message: 'm', at: iso(ms(1)) } }],
])('the doubt %s takes away held time, and hides no lapse', (cause, more) => {
  expect(
    figures([
      [1, made(1, 'held', more)],
      [2, made(2, 'broken', more)],
      [3, made(3)],
    ]),
  ).toMatchObject({ held: 2, lapsed: 1, [cause]: 2 });
});

test('a renewal does not cover the time for which the lease had run out', () => {
  const renewed: Batch = [2, made(2, 'held', { lease: lease(2) })];
  expect(figures([[1, made(1, 'held', { lease: lease(0, 1.5) })], renewed])).toMatchObject({
    held: 2.5,
    'lease-expired': 0.5,
  });
  expect(figures([[1, made(1, 'held', { lease: lease(0, 2.5) })], renewed]).held).toBe(3);
});

test.each<[string, Batch[]]>([
  ['runs ahead', [[10, made(500)]]],
  ['runs ahead during an outage', [[10, made(8), made(9), made(10), made(11)]]],
  ['is from before the enrolment', [[10, made(-3), made(-2), made(-1), made(0), made(1)]]],
  [
    'is from before its lease',
    [
      [10, made(2, 'held', { lease: lease(9) })],
      [11, made(3)],
    ],
  ],
])('a clock that %s buys no held time, until it is right again', (_, batches) => {
  expect(figures(batches).held).toBe(0);
  expect(figures([...batches, [20, made(20)]]).held).toBe(2);
});

test('a clock set back neither hides a lapse nor stretches the report before it', () => {
  expect(
    figures([
      [10, made(10)],
      [13, made(3, 'broken'), made(4)],
    ]),
  ).toMatchObject({ held: 0, lapses: [0], 'wrong-clock': 4 });
});

test('a gap takes away the held time since the last report before it, and hides no lapse', () => {
  const afterGap = (hour: number) => made(hour, 'held', { followsGap: true });
  const before: Batch = [1, made(1)];
  expect(figures([before, [3, made(2), made(3)]])).toMatchObject({ held: 4, silent: 96 });
  expect(figures([before, [3, made(2), afterGap(3)]])).toMatchObject({ held: 3, silent: 97 });
  expect(figures([before, [50, afterGap(50)]])).toMatchObject({ held: 2, silent: 98 });
  expect(figures([before, [3, made(2, 'broken'), afterGap(3)]])).toMatchObject({ held: 3, lapses: [1] });
  // Its lease would let the report before it count until hour 2.
  const wrongClock = made(500, 'held', { followsGap: true, lease: lease(2) });
  expect(figures([before, [2.5, wrongClock]]).held).toBe(0);
});

test('pruned and revoked time is unobserved, and a lapse spans the silence within it', () => {
  const batches: Batch[] = [
    [1, made(1)],
    [5, made(5, 'broken')],
    [20, made(20, 'broken')],
    [21, made(21)],
  ];
  expect(figures(batches, { keptFrom: 2, revoked: 22 })).toMatchObject({
    held: 2,
    lapses: [3],
    pruned: 2,
    revoked: 78,
    silent: 15,
  });
});

test('however reports are batched, each hour counts as its newest report says', () => {
  const step = fc.record({
    gap: fc.integer({ min: 1, max: 5 }),
    state: fc.constantFrom<LockState>('held', 'held', 'broken'),
    waits: fc.boolean(),
  });
  fc.assert(
    fc.property(
      fc.array(step, { maxLength: 200, size: 'max' }),
      fc.nat(50),
      fc.nat(500),
      (steps, from, length) => {
        const [byHour, batches]: [LockState[], Batch[]] = [[], []];
        let [hour, queue] = [0, [] as ObservedReport[]];
        for (const [index, { gap, state, waits }] of steps.entries()) {
          hour += gap;
          byHour[hour] = byHour[hour + 1] = state;
          queue.push(made(hour, state));
          if (!waits || index === steps.length - 1) batches.push([hour, ...queue.splice(0)]);
        }
        const to = from + length + 1;
        const [held, lapsed] = ['held', 'broken'].map(
          (state) => byHour.slice(from, to).filter((each) => each === state).length,
        );
        expect(figures(batches, { from, to })).toMatchObject({
          held,
          lapsed,
          unobserved: to - from - held! - lapsed!,
        });
      },
    ),
    { seed: 1, numRuns: 40 },
  );
});
