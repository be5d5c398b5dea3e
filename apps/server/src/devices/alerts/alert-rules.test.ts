import { deviceState, mapLocks, type LockName, type LockState } from '@lockstep/model';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { AlertState } from '../records/device.entity.js';
import { afterReport, afterSilence, MOST_IN_AN_HOUR, type Raised } from './alert-rules.js';

const MINUTE = 60_000;

type Said = Partial<Record<LockName, LockState>> & { proof?: string; edits?: number; reason?: string };
const BROKEN: Said = { domains: 'broken' };

/** The alerts of a device that says these things, `apartMs` apart. */
function alertsOf(steps: (Said | 'silence')[], apartMs = MINUTE): Raised[] {
  let kept: AlertState | null = null;
  return steps.flatMap((said, index) => {
    const at = index * apartMs;
    const { state, raised } =
      said === 'silence' ? afterSilence(kept, at, 'Silent.') : afterReport(kept, judged(said, at));
    kept = state;
    return raised;
  });
}

function judged({ proof, edits = 0, reason = 'Why.', ...states }: Said, at: number) {
  const locks = mapLocks((name) => ({ state: states[name] ?? 'held', basis: null, reason }));
  const edit = { kind: 'tampering', code: 'managed-file-edited', message: 'Edited.', at: '' } as const;
  return {
    at,
    state: deviceState({ report: { locks }, proofFailed: proof !== undefined }, at),
    proofFailure: proof ?? null,
    incidents: [{ ...edit, kind: 'refusal' } as const, ...Array.from({ length: edits }, () => edit)],
  };
}

const typesOf = (...given: Parameters<typeof alertsOf>) =>
  alertsOf(...given).map(({ type }) => type.replace('device.', ''));
const repeated = <T>(count: number, ...steps: T[]) => Array.from({ length: count }, () => steps).flat();

test.each<[string, (Said | 'silence')[], string[]]>([
  ['a healthy device', [{}, {}], []],
  ['a lock that a policy turns off', [{}, { domains: 'off' }, { sandbox: 'off' }, {}], []],
  ['doubt and exemption', [{ sandbox: 'unknown' }, { sandbox: 'exempt' }, {}], []],
  ['a lapse that lasts', [{}, BROKEN, { ...BROKEN, reason: 'Other.' }, {}, {}], ['lapsed', 'recovered']],
  ['a sandbox that cannot start', [{ sandbox: 'unavailable' }], ['lapsed']],
  ['a failed proof', [{ proof: 'Got out.' }, {}], ['lapsed', 'recovered']],
  ['a second fault', [BROKEN, { ...BROKEN, readPaths: 'broken' }, BROKEN], ['lapsed', 'lapsed']],
  ['a broken lock that becomes unknown', [BROKEN, { domains: 'unknown' }, BROKEN], ['lapsed']],
  ['a broken lock that is turned off', [BROKEN, { domains: 'off' }], ['lapsed', 'recovered']],
  ['an edit that was repaired', [{ edits: 1 }, {}], ['tampered']],
  ['a sleep', [{}, 'silence', {}, {}], ['silent', 'recovered']],
  ['a sleep during a lapse', [BROKEN, 'silence', BROKEN, {}], ['lapsed', 'silent', 'lapsed', 'recovered']],
  [
    'a lapse that wakes in doubt',
    [BROKEN, 'silence', { domains: 'unknown' }, BROKEN],
    ['lapsed', 'silent', 'lapsed'],
  ],
])('%s', (_, steps, types) => {
  expect(typesOf(steps)).toEqual(types);
});

test('a cause gives each reason once, and is bounded and storable', () => {
  expect(alertsOf([{ ...BROKEN, readPaths: 'broken' }, { domains: 'off' }])).toMatchObject([
    { cause: 'The domains, readPaths locks are broken: Why.', verdict: 'non-compliant' },
    { cause: 'The domains lock is off. The readPaths lock is held.', verdict: 'compliant' },
  ]);
  const [{ cause }] = alertsOf([{ ...BROKEN, reason: `\0${'😀'.repeat(5000)}` }]) as [Raised];
  expect(cause).toHaveLength(1000);
  expect(cause).not.toMatch(/[\0\p{Cs}]/u);
});

test('a flapping device is bounded, stays lapsed, and recovers once its hour is over', () => {
  const flaps = repeated<Said>(500, BROKEN, {});
  const alerts = alertsOf(flaps, 1000);
  expect(alerts).toHaveLength(2 * MOST_IN_AN_HOUR - 1);
  expect(alerts.at(-1)).toMatchObject({ type: 'device.lapsed', flapping: true });
  expect(alertsOf([...flaps, ...repeated<Said>(2601, {})], 1000).slice(alerts.length)).toMatchObject([
    { type: 'device.recovered' },
  ]);
});

test('flapping hides neither another fault nor tampering', () => {
  const steps = [...repeated<Said>(50, BROKEN, {}), { edits: 1, sandbox: 'broken' } as const];
  expect(typesOf(steps, 1000).slice(-2)).toEqual(['tampered', 'lapsed']);
});

test('changes that are spread over a long outage are all raised', () => {
  expect(typesOf(repeated<Said>(100, BROKEN, {}), 10 * MINUTE)).toEqual(repeated(100, 'lapsed', 'recovered'));
});

test.each<Said | 'silence'>([{}, 'silence'])('tamperings over the limit are summed up before %j', (next) => {
  const alerts = alertsOf([{ edits: 100 }, next], 61 * MINUTE).filter(({ code }) => code);
  expect(alerts).toHaveLength(MOST_IN_AN_HOUR + 1);
  expect(alerts.at(-1)).toMatchObject({ code: 'more-tampering', cause: expect.stringContaining('90 more') });
});

test('whatever a device says, a recovery follows an alert, and a standing fault is never last called recovered', () => {
  const lock = fc.constantFrom<LockState>('held', 'broken', 'off', 'unknown');
  const step = fc.oneof(fc.record({ domains: lock, readPaths: lock }), fc.constant('silence' as const));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const types = typesOf([...steps, BROKEN]);
      expect(types.join()).not.toMatch(/(^|recovered,)recovered/);
      expect(types.at(-1)).toBe('lapsed');
    }),
    { seed: 1, numRuns: 300 },
  );
});
