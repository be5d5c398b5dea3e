import { TARGETS } from '@lockstep/targets';
import { expect, test } from 'vitest';
import { diffPolicies } from './diff/diff.js';
import { codes, compile, contentOf, json, locked, yaml } from './policy.fixture.js';

const BOTH = ['claude-code', 'codex'];
const policy = (changes = {}, header: object = { targets: BOTH }) =>
  json({ name: 'p', ...header, settings: locked(changes) });

test('a policy for Claude Code alone has the same content whether or not it says so', () => {
  const unsaid = contentOf(policy({}, {}));
  expect(unsaid).not.toHaveProperty('targets');
  expect(contentOf(policy({}, { targets: ['claude-code'] }))).toEqual(unsaid);
  expect(contentOf(policy({}, { targets: ['codex', 'claude-code', 'codex'] })).targets).toEqual(BOTH);
});

test.each([[['codex']], [[]], [['claude-code', 'gemini']], ['codex']])('targets %j is refused', (targets) => {
  expect(codes(compile(policy({}, { targets })))).toContain('error wrong-type');
});

test('a child inherits the targets, or names its own', () => {
  const child = (name, header) =>
    json({ name, extends: 'p', match: { name }, ...header, settings: {} }, `${name}.json`);
  const { policies } = compile(policy(), child('a', {}), child('b', { targets: ['claude-code'] }));
  expect(policies.map(({ content }) => content.targets)).toEqual([BOTH, BOTH, undefined]);
});

test.each([
  ['codex-port', { network: { allowedDomains: ['a.example.com:443'] } }],
  ['codex-whole-host', { network: { deniedDomains: ['a.example.com:22'] } }],
  ['codex-request-rule', { network: { allow: [{ domain: 'a.example.com', access: 'read' }] } }],
  ['codex-carve-out', { filesystem: { denyRead: ['~/work'], allowRead: ['~/work/open'] } }],
  ['codex-glob', { filesystem: { denyRead: ['~/work/*.pem'] } }],
  ['codex-unenforced-path', { filesystem: { denyRead: ['/**/*.env'] } }],
  ['codex-unenforced-path', { permissions: { deny: ['Read(./.env)'] } }],
  ['codex-unenforced', { filesystem: { denyWrite: ['~/notes'] } }],
  ['codex-exclusion', { sandbox: { excludedCommands: ['make deploy'] } }],
])('%s is raised only when Codex is a target', (code, changes) => {
  expect(codes(compile(policy(changes)))).toContain(`warning ${code}`);
  expect(codes(compile(policy(changes, {}))).join()).not.toContain('codex');
});

test('notes the exempt platforms on which Codex stays bound, and Windows is not one', () => {
  const codesFor = (enabledPlatforms: string[]) => codes(compile(policy({ sandbox: { enabledPlatforms } })));
  expect(codesFor(['linux', 'wsl'])).toContain('note codex-every-platform');
  expect(codesFor(['linux', 'wsl', 'macos'])).not.toContain('note codex-every-platform');
});

test("a parent's rule that does not fit is laid at the line of the child's targets", () => {
  const parent = policy({ network: { allowedDomains: ['a.example.com:443'] } }, {});
  const child = yaml('name: c\nextends: p\npriority: 1\ntargets: [claude-code, codex]\nsettings: {}\n');
  expect(compile(parent, child).problems.find(({ code }) => code === 'codex-port')).toMatchObject({
    file: 'p.yaml',
    line: 4,
    fix: 'To allow every port, write the host alone.',
  });
});

test('adding Codex tightens, and dropping it widens', () => {
  const [alone, both] = [contentOf(policy({}, {})), contentOf(policy())];
  expect(diffPolicies(alone, both).verdict).toBe('tightens');
  expect(diffPolicies(both, alone)).toMatchObject({ verdict: 'widens', changes: [{ key: 'targets' }] });
});

test('a deny that covers more for Claude Code, and that Codex cannot take, widens for Codex', () => {
  const denying = (path, targets) =>
    contentOf(policy({ filesystem: { denyRead: [path] } }, { targets, hardening: 'none' }));
  expect(TARGETS.codex.diff(denying('/srv/keys', BOTH), denying('/s*', BOTH))).toMatchObject([
    { direction: 'widens', entry: '/srv/keys' },
  ]);
  expect(TARGETS.codex.diff(denying('/srv/keys', BOTH), denying('/srv', BOTH))).toEqual([]);
});

const UNEVEN = {
  network: { allowedDomains: ['a.example.com', 'port.example.com:443'] },
  filesystem: { denyRead: ['~/.kube', './.env'] },
};
const testProblems = (test: object, targets = BOTH) =>
  compile(policy(UNEVEN, { targets, tests: [test] })).problems.filter(({ code }) => code.startsWith('test-'));

test.each([
  [{ connect: 'a.example.com', expect: 'allowed' }, []],
  [{ read: '~/.kube/config', expect: 'blocked' }, []],
  [{ write: '~/.bashrc', expect: 'blocked' }, []],
  [{ read: './.env', expect: 'blocked' }, ['error test-failed']],
  [{ read: './.env', expect: 'blocked', targets: ['claude-code'] }, []],
  [{ connect: 'port.example.com', expect: 'allowed' }, ['warning test-not-met']],
  [{ connect: 'port.example.com', expect: 'allowed', targets: BOTH }, ['error test-failed']],
  [{ connect: 'port.example.com', expect: 'blocked', targets: ['codex'] }, []],
  [{ write: './src/a', expect: 'allowed' }, ['warning test-not-met']],
  [{ fetch: 'b.example.com', expect: 'blocked' }, ['warning test-not-met']],
])('with Codex as a target, the test %j gives %j', (test, expected) => {
  expect(codes({ problems: testProblems(test) })).toEqual(expected);
});

test('a test that only Codex fails says so, with the reason and the way out', () => {
  const test = { read: './.env', expect: 'blocked' };
  expect(testProblems(test)).toMatchObject([
    {
      message: expect.stringMatching(/fails for Codex: .* it is allowed, .*Codex cannot be told to deny/),
      fix: expect.stringContaining('targets: [claude-code]'),
    },
  ]);
  expect(testProblems(test, ['claude-code'])).toEqual([]);
});

test('a test of a target that the policy does not bind is not passed in silence', () => {
  expect(
    testProblems({ command: 'ls', expect: 'sandboxed', targets: ['codex'] }, ['claude-code']),
  ).toMatchObject([{ severity: 'warning', message: expect.stringContaining('is not run') }]);
});
