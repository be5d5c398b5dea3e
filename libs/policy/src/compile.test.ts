import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { choosePolicy } from './choose.js';
import { compileAmong, compilePolicies } from './compile.js';
import { codes, compile, contentOf, json, locked } from './policy.fixture.js';

const policy = (name, fields = {}) => ({
  ...json({ name, match: { team: name }, settings: {}, ...fields }, `${name}.json`),
  name,
});
const hosts = (...allowedDomains) => ({ sandbox: { network: { allowedDomains } } });
const base = policy('base', {
  hardening: 'strict',
  settings: locked({
    network: { allowedDomains: ['a.example'] },
    filesystem: { denyRead: ['~/.keys'] },
    model: 'one',
  }),
  tests: [
    { connect: 'a.example', expect: 'allowed' },
    { name: 'keys', read: '~/.keys', expect: 'blocked' },
    { write: '~/.bashrc', expect: 'blocked' },
  ],
});
const child = (fields) => compilePolicies([policy('child', { extends: 'base', ...fields })], [base]);
const childContent = (fields): any => child(fields).policies[0]!.content;

describe('extends', () => {
  it("joins lists, lets the child's scalars win, and passes hardening down", () => {
    expect(childContent({ settings: { ...hosts('b.example', 'a.example'), model: 'two' } })).toMatchObject({
      hardening: 'strict',
      match: { team: 'child' },
      settings: {
        model: 'two',
        sandbox: { enabled: true, network: { allowedDomains: ['a.example', 'b.example'] } },
      },
    });
  });

  it('replaces the lists that it names, and always the platforms', () => {
    const sandbox = { ...hosts('b.example').sandbox, enabledPlatforms: ['linux'] };
    const replace = ['sandbox.network.allowedDomains'];
    expect(childContent({ replace, settings: { sandbox } }).settings.sandbox).toMatchObject(sandbox);
    expect(codes(child({ replace: ['allowedDomains'], settings: { sandbox } }))).toContain(
      'error invalid-replace',
    );
  });

  it('inherits blocked tests unless they are waived', () => {
    expect(childContent({}).tests.map(({ expect }) => expect)).toEqual(['blocked', 'blocked']);
    const tests = [{ read: '~/.keys', expect: 'allowed' }];
    expect(codes(child({ tests }))).toEqual(['error conflicting-test']);
    expect(childContent({ tests, waive: ['keys', 'write ~/.bashrc'] }).tests).toEqual(tests);
    expect(codes(child({ waive: ['kyes'] }))).toEqual(['warning unknown-waiver']);
  });

  it("reports a parent's warning once, and one that the child brings about at the child", () => {
    const wide = policy('base', {
      settings: locked({ network: { allowedDomains: ['*.com', 'a.example'] } }),
    });
    const settings = { sandbox: { network: { deniedDomains: ['a.example'] } } };
    expect(compile(wide, policy('child', { extends: 'base', settings })).problems).toMatchObject([
      { file: 'base.json', code: 'broad-domain' },
      { file: 'child.json', code: 'never-applies', path: 'extends' },
    ]);
  });

  it('refuses a missing parent, a cycle, and more than 32 levels', () => {
    expect(codes(compile(policy('a', { extends: 'b' })))).toEqual(['error missing-parent']);
    expect(codes(compile(policy('a', { extends: 'a' })))).toEqual(['error extends-cycle']);
    const cycle = compilePolicies(
      [policy('a', { extends: 'b' })],
      [policy('a'), policy('b', { extends: 'a' })],
    );
    expect(codes(cycle)).toEqual(['error extends-cycle', 'error extends-cycle']);
    const chain = (length) =>
      Array.from({ length }, (_, n) => policy(`p${n}`, n > 0 ? { extends: `p${n - 1}` } : {}));
    expect(compile(...chain(32)).ok).toBe(true);
    expect(codes(compile(...chain(33)))).toContain('error too-deep');
  });
});

describe('beside published policies', () => {
  const published = [
    policy('grandchild', { extends: 'child' }),
    policy('child', { extends: 'base', settings: hosts('*.com') }),
    policy('base'),
    policy('faulty', { settings: { sandbox: true } }),
    { file: 'torn.json', text: '{', name: 'torn' },
  ];

  it('rebuilds descendants, parents first, without their warnings or the faults of others', () => {
    const { problems, policies } = compilePolicies([base], published);
    expect(problems).toEqual([]);
    expect(policies.map(({ name, given }) => [name, given])).toEqual([
      ['base', true],
      ['child', false],
      ['grandchild', false],
    ]);
    expect(policies[2]!.content.settings).toMatchObject(hosts('a.example', '*.com'));
  });

  it('is refused when a descendant would break', () => {
    const dependent = policy('child', { extends: 'base', tests: [{ read: '~/.keys', expect: 'allowed' }] });
    expect(compilePolicies([base], [dependent])).toMatchObject({
      ok: false,
      problems: [{ file: 'child.json', code: 'conflicting-test' }],
    });
  });

  it('refuses one name twice, and the same match at the same priority', () => {
    expect(codes(compile(base, { ...base, file: 'copy.json' }))).toEqual(['error duplicate-name']);
    const twin = (priority) => policy('twin', { match: { team: 'base' }, priority, settings: locked() });
    expect(codes(compilePolicies([twin(0)], [base]))).toEqual(['error ambiguous-match']);
    expect(codes(compilePolicies([twin(1)], [base]))).toEqual([]);
  });
});

it('names a bare file after itself or as told, and does not harden it', () => {
  const bare = json(locked(), 'some/folder/managed settings.json');
  expect(contentOf(bare)).toMatchObject({ name: 'managed-settings', hardening: 'none', additions: [] });
  expect(contentOf({ ...bare, name: 'fleet' }).name).toBe('fleet');
  expect(codes(compile({ ...bare, name: '../x' }))).toEqual(['error invalid-name']);
});

it('chooses by priority, then by labels matched, then by name', () => {
  const candidates = [
    { name: 'all', match: {}, priority: 0 },
    { name: 'team', match: { team: 'a' }, priority: 0 },
    { name: 'site', match: { site: 'x' }, priority: 0 },
    { name: 'urgent', match: { role: 'r' }, priority: 1 },
    { name: 'wide', match: { team: 'a', os: 'linux' }, priority: 0 },
  ] as any[];
  const chosen = (labels) => choosePolicy(candidates, labels)?.name;
  expect(chosen({ team: 'b' })).toBe('all');
  expect(chosen({ team: 'a', site: 'x' })).toBe('site');
  expect(chosen({ team: 'a', os: 'linux' })).toBe('wide');
  expect(chosen({ team: 'a', os: 'linux', role: 'r' })).toBe('urgent');
  expect(choosePolicy(candidates.slice(1), {})).toBeNull();
});

it('compiling among only the policies that bear on a file gives what compiling among all gives', async () => {
  const names = ['p0', 'p1', 'p2', 'p3', 'p4', 'p5'];
  const sourceOf = (header: { name: string; extends: string | null; match: object }) => {
    const settings = { sandbox: { network: { allowedDomains: [`${header.name}.example.com`] } } };
    const text = JSON.stringify({ ...header, extends: header.extends ?? undefined, settings });
    return { file: `${header.name}.json`, name: header.name, text };
  };
  const given = fc.record({
    name: fc.constantFrom(...names, 'new'),
    extends: fc.constantFrom(null, null, ...names, 'p9'),
    match: fc.record({ team: fc.constantFrom(...names, 'a', 'b', 'c', 'd') }),
  });
  const parents = fc.array(fc.nat(9), { minLength: names.length, maxLength: names.length });
  let spared = 0;
  await fc.assert(
    fc.asyncProperty(parents, fc.array(given, { minLength: 1, maxLength: 2 }), async (picks, headers) => {
      const published = names.map((name, index) => ({
        name,
        extends: names.slice(0, index)[picks[index]! % (index + 1)] ?? null,
        match: { team: name },
        priority: 0,
      }));
      const [sources, all] = [headers.map(sourceOf), published.map(sourceOf)];
      const among = await compileAmong(sources, published, async (wanted) => {
        spared += all.length - wanted.length;
        return all.filter(({ name }) => wanted.includes(name));
      });
      expect(among).toEqual(compilePolicies(sources, all));
    }),
    { seed: 4, numRuns: 60 },
  );
  expect(spared).toBeGreaterThan(60);
});
