import { valueAt } from '@lockstep/model';
import {
  claudeCodeSettings,
  factsAbout,
  OUTSIDE_ROUTES,
  PINS,
  SCRUB,
  SETTINGS,
  strictestValueOf,
} from '@lockstep/settings';
import { policySource, resolveManaged } from '@lockstep/targets';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { joinSettings } from '../inherit.js';
import { codes, locked } from '../policy.fixture.js';
import { harden } from './harden.js';

function hardened(changes, level: any = 'standard') {
  const { additions, remarks } = harden(locked(changes), level);
  const added = (rule) =>
    additions.filter((each) => each.rule === rule).map(({ value }: any) => value.path ?? value);
  return {
    additions,
    set: Object.fromEntries(
      additions.filter(({ op }) => op === 'set').map(({ path, value }) => [path.join('.'), value]),
    ),
    paths: { denyRead: added('deny-commands'), sealed: added('seal-path'), rules: added('deny-read-tool') },
    remarks: codes({ problems: remarks }),
  };
}
const NOTHING = { denyRead: [], sealed: [], rules: [] };

describe('switches', () => {
  it('standard closes the ways out of the sandbox', () => {
    const { set } = hardened({});
    expect(set).toMatchObject({
      'sandbox.allowManagedExcludedCommandsOnly': true,
      'sandbox.allowUnsandboxedCommands': false,
      'sandbox.network.allowAllUnixSockets': false,
      'sandbox.allowNestedUserNamespaces': false,
      'sandbox.filesystem.disabled': false,
      'env.BASH_ENV': '',
      'env.LD_PRELOAD': '',
      'env.SHELL': '',
    });
    expect(set).not.toHaveProperty('allowManagedHooksOnly');
  });

  it('strict also locks hooks, MCP servers, permission rules and helpers', () => {
    expect(hardened({}, 'strict').set).toMatchObject({
      allowManagedHooksOnly: true,
      allowManagedMcpServersOnly: true,
      allowedMcpServers: [],
      allowManagedPermissionRulesOnly: true,
      apiKeyHelper: '',
    });
    expect(
      hardened({ allowedMcpServers: [{ serverName: 'a' }], apiKeyHelper: '/x' }, 'strict').remarks,
    ).toEqual([]);
  });

  it("leaves the author's value, with a warning when it differs", () => {
    const { set, remarks } = hardened({
      sandbox: { allowUnsandboxedCommands: true, allowAppleEvents: false },
    });
    expect(Object.keys(set)).not.toContain('sandbox.allowUnsandboxedCommands');
    expect(remarks).toEqual(['warning hardening-overridden']);
  });

  it('adds nothing at none, or with the sandbox off', () => {
    const filesystem = { denyRead: ['~/.keys'] };
    expect(hardened({ filesystem }, 'none')).toMatchObject({
      additions: [],
      remarks: ['note not-hardened', 'warning read-tool-open'],
    });
    expect(hardened({ filesystem, sandbox: { enabled: false } }).additions).toEqual([]);
  });
});

describe('denied paths', () => {
  it.each([
    ['~/.keys/', '~/.keys', 'Read(~/.keys/**)'],
    ['/srv/secret/**', '/srv/secret', 'Read(//srv/secret/**)'],
    ['.env', './.env', 'Read(/.env/**)'],
  ])('%s gets every form, tagged with its cause', (entry, sealed, rule) => {
    const { paths, additions, remarks } = hardened({ filesystem: { denyRead: [entry] } });
    expect(paths).toEqual({ denyRead: [], sealed: [sealed], rules: [rule] });
    expect(additions.at(-1)!.cause).toEqual({ key: 'sandbox.filesystem.denyRead', value: entry });
    expect(remarks).toEqual([]);
  });

  it.each([
    [{ filesystem: { deny: [{ path: ['/s'] }, { path: '/w', access: 'write' }] } }, ['/s'], ['Read(//s/**)']],
    [{ sandbox: { credentials: { files: [{ path: '/s', mode: 'deny' }] } } }, [], ['Read(//s/**)']],
    [{ permissions: { deny: ['Read(//s/**)'] } }, ['/s'], []],
  ])('%j gets the forms that it lacks', (changes, sealed, rules) => {
    expect(hardened(changes).paths).toEqual({ denyRead: ['/s'], sealed, rules });
  });

  it.each([
    '~',
    '~/',
    '~/*',
    '/',
    '/home',
    '/Users/dev',
    '~/src',
    '~/Documents',
    '/mnt/c',
    '.',
    '..',
    '~/..',
  ])('%s may hold the project, so it is left as written', (entry) => {
    expect(hardened({ filesystem: { denyRead: [entry] } })).toMatchObject({
      paths: NOTHING,
      remarks: ['warning path-not-sealed'],
    });
  });

  it.each([
    { filesystem: { allowRead: ['~/.tool/public'] } },
    { filesystem: { allowRead: ['~/.*/public'] } },
    { filesystem: { allowWrite: ['/home/dev/.tool/cache'] } },
    { permissions: { allow: ['Edit(~/.tool/cache/**)'] } },
    { sandbox: { credentials: { files: [{ path: '~/.tool/token', mode: 'mask' }] } } },
  ])('the carve-out %j is kept', (changes) => {
    const { paths } = hardened({ ...changes, filesystem: { ...changes.filesystem, denyRead: ['~/.tool'] } });
    expect(paths).toEqual(NOTHING);
  });

  it('closes a secret folder under a denied home, and under a grant on its parent', () => {
    const filesystem = {
      denyRead: ['~/', '~/.config/tool'],
      allowRead: ['~/.config', '~/.config/tools', '.'],
    };
    expect(hardened({ filesystem }).paths.sealed).toEqual(['~/.config/tool']);
  });

  it('closes the usual keys when ~/.ssh has a carve-out', () => {
    const { sealed } = hardened({
      filesystem: { denyRead: ['~/.ssh'], allowRead: ['~/.ssh/known_hosts', '~/.ssh/id_rsa'] },
    }).paths;
    expect(sealed).toContain('~/.ssh/id_ed25519');
    expect(sealed.filter((path) => ['~/.ssh', '~/.ssh/id_rsa'].includes(path))).toEqual([]);
  });

  it('seals no wildcard, and nothing without the read lock', () => {
    expect(hardened({ filesystem: { denyRead: ['~/**/*.pem'] } }).paths).toEqual({
      ...NOTHING,
      rules: ['Read(~/**/*.pem)'],
    });
    const unlocked = hardened({ filesystem: { denyRead: ['~/.keys'], allowManagedReadPathsOnly: false } });
    expect(unlocked.paths).toEqual({ ...NOTHING, rules: ['Read(~/.keys/**)'] });
  });
});

it('is idempotent, and adds only to deny lists and keys that are not set', () => {
  const path = fc
    .tuple(
      fc.constantFrom('~', '', '.', '..', '/home/dev'),
      fc.array(fc.constantFrom('a', 'b (c)', '.ssh', 'id_rsa', 'src', '*', '**', '*.pem'), { maxLength: 3 }),
    )
    .map(([start, names]) => `${start}/${names.join('/')}`);
  const paths = fc.array(path, { maxLength: 3 });
  const changes = fc.record({
    filesystem: fc.record({
      denyRead: paths,
      deny: paths,
      allowRead: paths,
      allowWrite: paths,
      allowManagedReadPathsOnly: fc.boolean(),
    }),
    permissions: fc.record({
      deny: fc.array(
        path.map((each) => `Read(${each})`),
        { maxLength: 2 },
      ),
    }),
    sandbox: fc.record({
      credentials: fc.record({
        files: fc.array(fc.record({ path, mode: fc.constantFrom('deny', 'mask') }), { maxLength: 2 }),
      }),
    }),
  });
  fc.assert(
    fc.property(changes, fc.constantFrom('standard', 'strict'), (change, level) => {
      let settings = locked(change);
      for (const { op, path: at, value } of harden(settings, level).additions) {
        const denies = /(denyRead|deny|ask) undefined$|files deny$/.test(
          `${at.join('.')} ${(value as any).mode}`,
        );
        expect(op === 'append' ? denies : valueAt(settings, at) === undefined).toBe(true);
        const layer: any = at.reduceRight((inner, key) => ({ [key]: inner }), op === 'set' ? value : [value]);
        settings = joinSettings(settings, layer, []);
      }
      expect(harden(settings, level).additions).toEqual([]);
    }),
    { seed: 1, numRuns: 400 },
  );
});

describe('never removes a protection', () => {
  it('each pin is the strictest value of a switch, an allowlist, or stands in place of a program', () => {
    const namesProgram = (key) =>
      factsAbout(key).runsCode ??
      OUTSIDE_ROUTES.some(({ keys, lock }) => lock === 'sandbox' && keys.includes(key));
    const others = PINS.filter(({ key, value }) => {
      if (typeof value === 'string') return !namesProgram(key);
      return !Array.isArray(value) && value !== (strictestValueOf(factsAbout(key)) ?? true);
    });
    expect(others).toEqual([]);
  });

  it("whatever an organisation has tightened in a file below the policy's stays in force", () => {
    const protections = [
      ...SETTINGS.flatMap((each) => (each.scale ? [{ key: each.key, value: strictestValueOf(each) }] : [])),
      { key: SCRUB, value: '1' },
    ];
    const inForce = (...files) => {
      const sources = files.map((settings, at) => ({
        ...policySource(settings, `/managed-settings.d/${at}.json`),
        kind: 'drop-in' as const,
      }));
      return resolveManaged(sources, 'linux').values;
    };
    const level = fc.constantFrom('standard', 'strict');
    const property = fc.property(fc.subarray(protections, { minLength: 1 }), level, (chosen, hardening) => {
      const own = chosen
        .map(({ key, value }): any =>
          key.split('.').reduceRight((inner: any, name) => ({ [name]: inner }), value),
        )
        .reduce((all, layer) => joinSettings(all, layer, []));
      const settings = locked();
      const values = inForce(
        own,
        claudeCodeSettings({ settings, additions: harden(settings, hardening).additions }),
      );
      expect(chosen.map(({ key }) => ({ key, value: values.get(key)?.value }))).toEqual(chosen);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

it("keeps the file tools inside, and says so of the policy's own rule for a path outside", () => {
  const { set, additions, remarks } = hardened({
    permissions: { allow: ['Edit(~/notes/**)', 'Edit(src/**)'] },
  });
  expect(set['permissions.blockWritesOutsideWorkingDirectories']).toBe(true);
  expect(additions).toContainEqual(
    expect.objectContaining({ path: ['permissions', 'ask'], value: 'Edit(//**/.git)' }),
  );
  expect(remarks).toEqual(['note file-tools-kept-inside']);
});

it('warns once of all the paths that the Read tool can still read, and not of one under a rule', () => {
  const warningsFor = (denyRead) => {
    const settings = {
      sandbox: { enabled: true, filesystem: { denyRead } },
      permissions: { deny: ['Read(~/.aws/**)'] },
    };
    return harden(settings, 'none').remarks.filter(({ code }) => code === 'read-tool-open');
  };
  expect(warningsFor(['~/.aws/credentials'])).toEqual([]);
  expect(warningsFor(['~/.aws/credentials', '~/.kube', '~/.netrc'])).toMatchObject([
    { message: expect.stringContaining('read "~/.kube", "~/.netrc":') },
  ]);
});
