import { judgePolicy } from '@lockstep/targets';
import { digestOf, generateKey, signerFor, signRevision } from '@lockstep/trust';
import { expect, test } from 'vitest';
import { forecast } from './forecast.js';
import { Prospect } from './prospect.js';

const signer = await signerFor(await generateKey());
const ON = { sandbox: { enabled: true } };

async function policy(settings: any, requires: string[] = []) {
  const content: any = {
    name: 'p',
    extends: null,
    match: {},
    priority: 0,
    hardening: 'none',
    settings,
    additions: [],
    tests: [],
  };
  const revision = { revision: 1, author: 'a', createdAt: '2026-01-01T00:00:00Z', content, requires };
  return new Prospect(content, digestOf(content), await signRevision(revision, signer));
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
