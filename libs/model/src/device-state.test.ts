import { expect, test } from 'vitest';
import {
  BEHIND_GRACE_MS,
  deviceState,
  reportDoubts,
  SILENCE_MS,
  type DeviceFacts,
  type DoubtCause,
} from './device-state.js';
import { mapLocks, reportedLocksSchema, type Lock, type Locks } from './locks.js';
import { OPTIONAL_TARGETS, runtimesSchema, TARGET_TITLES } from './targets.js';

const NOW = Date.UTC(2027, 0, 1);
const POLICY = { name: 'strict', revision: 3, digest: 'a'.repeat(64) };
const lock = (state: Lock['state'], basis: Lock['basis'] = null): Lock => ({ state, basis, reason: state });
const HELD = mapLocks(() => lock('held', 'enforced'));
const FILE = { file: { path: '/f', state: 'installed' }, clients: [] };

const stateOf = (locks: Partial<Locks>, more: Partial<DeviceFacts> = {}) =>
  deviceState({ report: { locks: { ...HELD, ...locks } }, ...more }, NOW);

test.each<[string, Partial<Locks>, Partial<DeviceFacts>]>([
  ['compliant', {}, {}],
  ['compliant', { domains: lock('off') }, {}],
  ['unknown', { sandbox: lock('off') }, {}],
  ['unknown', { domains: lock('unknown') }, {}],
  ['exempt', { sandbox: lock('exempt'), domains: lock('unknown') }, {}],
  ['non-compliant', { sandbox: lock('exempt'), domains: lock('broken') }, {}],
  ['non-compliant', { sandbox: lock('unavailable') }, {}],
  ['non-compliant', {}, { proofFailed: true }],
  ['unknown', {}, { proofFailed: true, reportedAt: NOW - SILENCE_MS }],
  ['unknown', {}, { report: null }],
])('the verdict is %s for %j with %j', (verdict, locks, more) => {
  expect(stateOf(locks, more).verdict).toBe(verdict);
});

test.each(OPTIONAL_TARGETS)('a lock counts at its worst, and its reason names %s', (name) => {
  const own = { ...mapLocks(() => lock('held', 'observed')), domains: lock('broken') };
  const runtimes = runtimesSchema.parse({ [name]: { ...FILE, locks: own } });
  const locks = { ...HELD, readPaths: lock('unknown') };
  const state = deviceState({ report: { locks, runtimes } }, NOW);
  expect(state).toMatchObject({
    verdict: 'non-compliant',
    locks: {
      sandbox: { basis: 'observed' },
      domains: { state: 'broken', reason: `${TARGET_TITLES[name]}: broken` },
      readPaths: lock('unknown'),
    },
    targets: { locks, runtimes },
  });
  const silent = deviceState({ report: { locks, runtimes }, reportedAt: NOW - SILENCE_MS }, NOW);
  expect(silent.targets.runtimes[name]?.locks).toEqual(silent.locks);
  expect(silent.locks.domains.state).toBe('unknown');
});

test('a basis that a report gives in error does not hide a broken lock', () => {
  const [name] = OPTIONAL_TARGETS;
  const runtimes = runtimesSchema.parse({
    [name!]: { ...FILE, locks: mapLocks(() => lock('broken', 'enforced')) },
  });
  const { verdict } = deviceState({ report: { locks: mapLocks(() => lock('held')), runtimes } }, NOW);
  expect(verdict).toBe('non-compliant');
});

const lease = { policy: POLICY };

test.each<[DoubtCause, Partial<DeviceFacts>, held: string, broken: string]>([
  ['silent', { reportedAt: NOW - SILENCE_MS }, 'unknown', 'unknown'],
  ['revoked', { doubts: [{ cause: 'revoked', message: 'm' }], reportedAt: 0 }, 'unknown', 'unknown'],
  ['wrong-clock', { doubts: reportDoubts({ lease, refusal: null }, true) }, 'unknown', 'broken'],
  ['behind', { behind: { since: NOW - BEHIND_GRACE_MS } }, 'unknown', 'broken'],
  ['lease-expired', { leaseExpiresAt: NOW }, 'held', 'broken'],
  ['no-lease', { doubts: reportDoubts({ lease: null, refusal: null }, false) }, 'held', 'broken'],
  [
    'refused-offer',
    { doubts: reportDoubts({ lease, refusal: { code: 'malformed', message: 'm' } }, false) },
    'held',
    'broken',
  ],
  [
    'unassigned',
    { doubts: reportDoubts({ lease: { policy: null }, refusal: null }, false) },
    'held',
    'broken',
  ],
])('the doubt %s makes a device unknown', (cause, facts, held, broken) => {
  expect(stateOf({}, facts)).toMatchObject({
    verdict: 'unknown',
    doubts: [{ cause }],
    locks: { domains: { state: held } },
  });
  expect(stateOf({ domains: lock('broken') }, facts)).toMatchObject({
    verdict: broken === 'broken' ? 'non-compliant' : 'unknown',
    locks: { domains: { state: broken } },
  });
});

test('no doubt begins before its time', () => {
  const facts = {
    reportedAt: NOW - SILENCE_MS + 1,
    leaseExpiresAt: NOW + 1,
    behind: { since: NOW - BEHIND_GRACE_MS + 1 },
  };
  expect(stateOf({}, facts)).toMatchObject({ verdict: 'compliant', doubts: [], locks: HELD });
});

test('a device that is behind is told which policy it lacks, and the fix', () => {
  const { doubts, locks } = stateOf({}, { behind: { since: 0, assigned: POLICY }, leaseExpiresAt: 0 });
  expect(doubts.map(({ cause }) => cause)).toEqual(['behind', 'lease-expired']);
  expect(locks.sandbox.reason).toMatch(/strict revision 3.*lockstep-agent sync/);
});

test('a lock that a report leaves out is unknown, for any target', () => {
  const { domains: _domains, ...rest } = HELD;
  const locks = reportedLocksSchema.parse(rest);
  expect(stateOf(locks)).toMatchObject({
    verdict: 'unknown',
    locks: { ...rest, domains: { state: 'unknown', reason: expect.stringContaining('Upgrade the agent') } },
  });
  for (const name of OPTIONAL_TARGETS) {
    const runtimes = runtimesSchema.parse({ [name]: { ...FILE, locks: rest } });
    expect(deviceState({ report: { locks: HELD, runtimes } }, NOW).locks.domains.state).toBe('unknown');
  }
  expect(reportedLocksSchema.parse(undefined).sandbox.state).toBe('unknown');
});

const refused = (code: string) => ({
  doubts: reportDoubts({ lease, refusal: { code, message: 'm.' } }, false),
});

test.each<[Partial<DeviceFacts>, fix: string]>([
  [{ leaseExpiresAt: NOW }, 'lockstep-agent sync'],
  [{ doubts: reportDoubts({ lease: null, refusal: null }, false) }, 'lockstep-agent sync'],
  [{ doubts: reportDoubts({ lease: { policy: null }, refusal: null }, false) }, 'publish a policy'],
  [refused('bad-signature'), 'm. Check that no proxy'],
  [refused('bad-reply'), 'm. Check that no proxy'],
  [refused('constructor'), 'm. Check that no proxy'],
  [refused('older-key-set'), 'lockstep keys rotate'],
  [refused('root-mismatch'), 'enroll --replace'],
  [refused('expired-lease'), 'Check the clocks'],
  [refused('install-failed'), 'Free space'],
])('a doubt about the lease names its fix: %#', (facts, fix) => {
  expect(stateOf({}, facts).doubts[0]?.message).toContain(fix);
});
