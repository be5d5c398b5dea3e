import { codexOpenings } from '@lockstep/targets';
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
  expect(codexOpenings(denying('/srv/keys', BOTH), denying('/s*', BOTH))).toMatchObject([
    { direction: 'widens', entry: '/srv/keys' },
  ]);
  expect(codexOpenings(denying('/srv/keys', BOTH), denying('/srv', BOTH))).toEqual([]);
});
