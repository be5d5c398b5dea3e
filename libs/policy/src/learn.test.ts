import { SANDBOX_TARGETS, TARGETS } from '@lockstep/targets';
import { expect, test } from 'vitest';
import { diffPolicies } from './diff/diff.js';
import { expectedLocksOf } from './expected-locks.js';
import { codes, compile, contentOf, json, locked } from './policy.fixture.js';

const source = (header: object, settings = {}) => json({ name: 'p', ...header, settings: locked(settings) });
const policy = (header: object, settings = {}) => contentOf(source(header, settings));
const family = (parent: object, child: object) =>
  compile(source(parent), json({ name: 'c', extends: 'p', priority: 1, ...child, settings: {} }, 'c.json'));

test('a policy that does not learn has no trace of the key, so its digest stays', () => {
  expect(policy({ learn: false })).toEqual(policy({}));
  expect(policy({})).not.toHaveProperty('learn');
  expect(codes(compile(source({ learn: 'soon' })))).toEqual(['error wrong-type']);
});

test('a child learns if its parent does, unless it says otherwise', () => {
  const learns = (parent: object, child: object) => family(parent, child).policies[1]!.content.learn;
  expect(learns({ learn: true }, {})).toBe(true);
  expect(learns({ learn: true }, { learn: false })).toBeUndefined();
  expect(learns({}, { learn: true })).toBe(true);
});

test('starting to learn widens, and stopping tightens', () => {
  const [enforced, learning] = [policy({}), policy({ learn: true })];
  expect(diffPolicies(enforced, learning)).toMatchObject({ verdict: 'widens', changes: [{ key: 'learn' }] });
  expect(diffPolicies(learning, enforced)).toMatchObject({
    verdict: 'tightens',
    changes: [{ key: 'learn' }],
  });
  expect(diffPolicies(learning, learning).verdict).toBe('same');
});

test('a diff gives no example in which learning would not have blocked the host', () => {
  const exampleOf = (header: object) => {
    const network = { allowedDomains: ['a.example.net'] };
    const [bare, listed] = [policy(header), policy(header, { network })];
    return diffPolicies(bare, listed).changes.find(({ key }) => key.endsWith('allowedDomains'))?.example;
  };
  expect(exampleOf({})).toMatchObject({ before: 'blocked', after: 'allowed' });
  expect(exampleOf({ learn: true })).toBeNull();
});

const LINUX = { sandbox: { enabledPlatforms: ['linux'] } };
const UNLISTED = { name: 'unlisted', connect: 'vendor.example.net', expect: 'blocked' };

test('while it learns, losing a deny or gaining the launcher widens', () => {
  const learning = policy({ learn: true });
  const denying = policy({ learn: true }, { network: { deniedDomains: ['a.example.net'] } });
  expect(diffPolicies(denying, learning).verdict).toBe('widens');
  const { changes } = diffPolicies(policy({ learn: true, extensions: { confine: false } }), learning);
  expect(changes[0]).toMatchObject({ key: 'learn', direction: 'widens' });
});

test.each([
  [{}, LINUX, []],
  [{}, {}, ['warning learn-not-on-macos']],
  [{ extensions: { confine: false } }, LINUX, ['warning learn-needs-launcher']],
  [{ targets: ['claude-code', 'codex'] }, LINUX, ['note codex-not-granted']],
  [{ tests: [UNLISTED] }, LINUX, ['note test-not-met']],
  [{ tests: [{ ...UNLISTED, expect: 'allowed' }] }, LINUX, []],
])('check of a policy that learns, with %j and %j', (header, settings, expected) => {
  const found = codes(compile(source({ learn: true, ...header }, settings)));
  expect(found.filter((code) => /learn|test|codex-not/.test(code)).sort()).toEqual(
    ['note learning', ...expected].sort(),
  );
});

test('a test that would fail anyway is not excused by learning', () => {
  const listed = { network: { allowedDomains: [UNLISTED.connect] } };
  expect(codes(compile(source({ learn: true, tests: [UNLISTED] }, listed)))).toContain('error test-failed');
});

test('a child cannot learn past a test that its parent enforces, unless it waives it', () => {
  const guarding = { tests: [UNLISTED] };
  const refused = family(guarding, { learn: true });
  expect(codes(refused)).toContain('error test-failed');
  expect(refused.problems.find(({ code }) => code === 'test-failed')?.fix).toBe(
    'To learn here, list "unlisted" under waive, and take it out again when you remove learn.',
  );
  expect(family(guarding, { learn: true, waive: ['unlisted'] }).ok).toBe(true);
  expect(family({ ...guarding, learn: true }, {}).ok).toBe(true);
});

test('only the domain lock reads off, for every target', () => {
  const both = { targets: ['claude-code', 'codex'] };
  const states = (header: object) => [
    expectedLocksOf(policy(header)).locks,
    TARGETS.codex.evaluate(policy(header), { platform: 'linux' }).locks(),
  ];
  for (const locks of states(both)) expect(locks.domains.state).toBe('held');
  for (const locks of states({ ...both, learn: true })) {
    expect(locks).toMatchObject({
      sandbox: { state: 'held' },
      domains: { state: 'off', basis: null, reason: expect.stringContaining('learn: true') },
      readPaths: { state: 'held' },
      failIfUnavailable: { state: 'held' },
    });
  }
});

test('each runtime explains what it really does with an unlisted host', () => {
  const content = policy({ learn: true }, { network: { deniedDomains: ['denied.example.net'] } });
  const outcomes = (target: string, platform: 'linux' | 'macos' = 'linux') => {
    const [client, connect] = [
      TARGETS['claude-code'].evaluate(content, { platform }),
      { kind: 'connect', target } as const,
    ];
    return [
      client.explain(connect),
      client.explain({ ...connect, extension: 'server' }),
      client.explain({ kind: 'fetch', target }),
      SANDBOX_TARGETS.srt.evaluate(content, { platform }).explain(connect),
      TARGETS.codex.evaluate(content, { platform }).explain(connect),
    ]
      .map(({ outcome }) => outcome)
      .join(' ');
  };
  expect(outcomes('vendor.example.net:443')).toBe('allowed allowed allowed allowed blocked');
  expect(outcomes('vendor.example.net:443', 'macos')).toBe('blocked allowed allowed allowed blocked');
  for (const closed of ['denied.example.net:443', '169.254.169.254:80'])
    expect(outcomes(closed)).toBe('blocked blocked blocked blocked blocked');
});
