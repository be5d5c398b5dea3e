import { judgePolicy } from '@lockstep/targets';
import { digestOf, generateKey, signerFor, signRevision } from '@lockstep/trust';
import { expect, test } from 'vitest';
import { forecast } from './forecast.js';
import { PolicyForecaster } from './policy-forecaster.js';

const signer = await signerFor(await generateKey());
const ON = { sandbox: { enabled: true } };

async function policy(settings: any, requires: string[] = [], targets?: string[]) {
  const content: any = {
    name: 'p',
    extends: null,
    match: {},
    priority: 0,
    hardening: 'none',
    settings,
    additions: [],
    tests: [],
    ...(targets && { targets }),
  };
  const revision = { revision: 1, author: 'a', createdAt: '2026-01-01T00:00:00Z', content, requires };
  return new PolicyForecaster(content, digestOf(content), await signRevision(revision, signer));
}

const device = (survey = {}, features: string[] = []): any => ({
  platform: 'linux',
  agentVersion: '1.0.0',
  reported: { locks: judgePolicy({ settings: ON, file: 'the policy' }).locks, features },
  survey: { sandbox: { state: 'available' }, clients: [], shadowedBy: [], omittedFindings: 0, ...survey },
});

test('an agent that lacks a feature of the revision needs upgrading', async () => {
  const after = await policy(ON, ['exceptions']);
  expect(forecast(device(), [], null, after).concerns.needNewerAgent).toContain('lacks exceptions');
  expect(forecast(device({}, ['exceptions']), [], null, after).concerns).toEqual({});
});

test('a missing sandbox is a concern only where it is new', async () => {
  const bare = device({ sandbox: { state: 'missing', reason: 'no bwrap', fix: '' } });
  const [off, on] = [await policy({}), await policy(ON)];
  expect(forecast(bare, [], off, on).concerns).toEqual({
    unavailable: expect.stringContaining('unsandboxed'),
  });
  expect(forecast(bare, [], on, on).concerns).toEqual({});
});

test.each([
  [{ sandbox: { state: 'unknown', reason: 'no answer' } }, [], 'no answer'],
  [{ clients: [{ path: '/claude', version: null }] }, [], '/claude'],
  [{ omittedFindings: 1 }, [], 'did not fit'],
  [{}, [{ user: 'ann', file: '/f', scope: 'user', key: 'sandbox.network.allowedDomains' }], 'in /f'],
])('what a report leaves open is not known: %j', async (survey, overrides: any, reason) => {
  const after = await policy({ ...ON, requiredMinimumVersion: '2.1.300' });
  expect(forecast(device(survey), overrides, null, after).concerns).toEqual({
    notKnown: expect.stringContaining(reason),
  });
});

const LOCKED = (denyRead: string[], allowedDomains: string[] = []) => ({
  sandbox: {
    enabled: true,
    network: { allowedDomains },
    filesystem: { allowManagedReadPathsOnly: true, denyRead },
  },
});
const withCodex = (settings: object) => policy(settings, [], ['claude-code', 'codex']);
function codexDevice(state = 'installed', version = '0.177.3') {
  const subject = device({}, ['codex']);
  const codex = {
    locks: subject.reported.locks,
    file: { path: '/r.toml', state },
    clients: [{ path: '/codex', version }],
  };
  return { ...subject, reported: { ...subject.reported, runtimes: { codex } } };
}

test.each([
  ['a host more', codexDevice(), LOCKED(['~/a'], ['a.test']), {}],
  [
    'a foreign file',
    codexDevice('foreign'),
    LOCKED(['~/a'], ['a.test']),
    { shadowed: 'Codex: /r.toml is not' },
  ],
  [
    'a path that it cannot deny',
    codexDevice(),
    LOCKED(['~/a', './.env']),
    { broken: 'Codex: The policy denies ./.env' },
  ],
  ['a path more', codexDevice(), LOCKED(['~/a', '~/b']), { notKnown: "people's own settings" }],
  [
    'no report on it',
    device({}, ['codex']),
    LOCKED(['~/a'], ['a.test']),
    { notKnown: 'has not reported on it' },
  ],
])('a plan covers Codex: %s', async (_, subject, settings, expected) => {
  const { concerns } = forecast(subject, [], await withCodex(LOCKED(['~/a'])), await withCodex(settings));
  expect(concerns).toEqual(
    Object.fromEntries(Object.entries(expected).map(([name, text]) => [name, expect.stringContaining(text)])),
  );
});
