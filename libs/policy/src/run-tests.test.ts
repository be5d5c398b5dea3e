import { expect, it } from 'vitest';
import { compilePolicies } from './compile.js';
import { expectedLocksOf } from './expected-locks.js';
import { compile, contentOf, json, locked, yaml } from './policy.fixture.js';

const errors = ({ problems }) => problems.filter(({ severity }) => severity === 'error');
const tested = (test, parts = {}) => errors(compile(json({ settings: locked(parts), tests: [test] })));

it('reports a failing test at its line, with the rule that decided it', () => {
  const text = `settings: { sandbox: { enabled: true, network: { allowedDomains: ['*.a.test'] } } }
tests:
  - { connect: b.test, expect: blocked }
  - { connect: x.a.test, expect: blocked }`;
  expect(errors(compile(yaml(text)))).toMatchObject([
    {
      code: 'test-failed',
      file: 'p.yaml',
      line: 4,
      message: expect.stringContaining('allowedDomains: "*.a.test"'),
    },
  ]);
});

it('does not take unknown for a pass', () => {
  const env = { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' };
  for (const outcome of ['allowed', 'blocked'])
    expect(tested({ write: '~/x', expect: outcome }, { env })[0].message).toContain('is unknown');
  expect(tested({ write: '~/x', expect: 'blocked' })).toEqual([]);
});

it('runs on every covered platform, or on those that the test names', () => {
  const [test, filesystem] = [{ read: '/srv/a.pem', expect: 'blocked' }, { denyRead: ['/**/*.pem'] }];
  expect(tested(test, { filesystem })[0].message).toContain('on linux, wsl it is allowed');
  expect(tested({ ...test, platforms: ['macos'] }, { filesystem })).toEqual([]);
  expect(tested(test, { filesystem, sandbox: { enabledPlatforms: ['macos'] } })).toEqual([]);
});

const parent = (allowedDomains, tests: object[] = []) =>
  json({ settings: locked({ network: { allowedDomains } }), tests }, 'parent.json');
const child = (more) => json({ extends: 'parent', priority: 1, settings: {}, ...more }, 'child.json');
const shut = { name: 'shut', connect: 'a.test', expect: 'blocked' };

it("refuses a parent's change that fails a published child's test", () => {
  const published = [parent([]), child({ tests: [shut] })];
  expect(errors(compilePolicies([parent(['a.test'])], published))).toMatchObject([
    { code: 'test-failed', file: 'child.json' },
  ]);
  expect(compilePolicies([parent(['b.test'])], published).ok).toBe(true);
});

it('holds a child to an inherited test unless it waives it', () => {
  const settings = { sandbox: { network: { allowedDomains: ['a.test'] } } };
  expect(errors(compile(parent([], [shut]), child({ settings })))).toMatchObject([
    { code: 'test-failed', path: 'extends' },
  ]);
  expect(compile(parent([], [shut]), child({ settings, waive: ['shut'] })).ok).toBe(true);
});

it('tells an enforced lock from an observed one, with the open route', () => {
  const locks = (hardening, path) =>
    expectedLocksOf(contentOf(json({ hardening, settings: locked({ filesystem: { denyRead: [path] } }) })))
      .locks;
  const open = (hardening, path) => locks(hardening, path).readPaths.routes.map(({ key }) => key);
  expect(Object.values(locks('standard', '~/.kube')).map(({ basis }) => basis)).toEqual([
    ...Array(3).fill('observed'),
    'enforced',
  ]);
  const unclosable = [
    "a project's env",
    "a user's write grants",
    'sandbox.network.allowUnixSockets',
    'sandbox.network.allowMachLookup',
  ];
  expect(open('standard', '~/.kube')).toEqual([
    'hooks with args',
    'remote MCP servers',
    "plugins' language servers",
    "a project's helpers",
    ...unclosable,
  ]);
  expect(open('strict', '~/.kube')).toEqual(unclosable);
  expect(open('strict', '~/')).toEqual(['sandbox.filesystem.allowWrite', ...unclosable]);
  expect(locks('none', '~/.kube').sandbox.routes.map(({ key }) => key)).toContain('sandbox.excludedCommands');
});
