import { describe, expect, it } from 'vitest';
import { explain } from './explain.js';
import { FILES, PLACE, source, sourcesOf } from './observations.fixture.js';

const ON = { sandbox: { enabled: true } };
const locked = (...allowedDomains) => ({
  sandbox: { network: { allowManagedDomainsOnly: true, allowedDomains } },
});
const ask = (sources, kind, target, more = {}) =>
  explain({ runtime: 'claude-code', ...PLACE, sources, ...more }, { kind, target });
const managed = (kind, content, more = {}) => ({ ...source('managed', `/${kind}`, content, kind), ...more });

describe('because', () => {
  it('names the lock and the entry that it neutralised', () => {
    const sources = sourcesOf({ managed: locked(), dropIns: { 'a.json': ON }, user: locked('a.example') });
    expect(ask(sources, 'connect', 'a.example:443')).toMatchObject({
      outcome: 'blocked',
      because: [
        { file: FILES.managed, key: 'sandbox.network.allowManagedDomainsOnly', value: true },
        { file: FILES.user, key: 'sandbox.network.allowedDomains', value: 'a.example' },
      ],
    });
  });

  it('names the grant that reopened a denied path, then the deny', () => {
    const sources = sourcesOf({
      managed: { sandbox: { enabled: true, filesystem: { denyRead: ['~/keys'] } } },
      user: { permissions: { allow: ['Edit(~/keys/a/**)'] } },
    });
    expect(ask(sources, 'read', '~/keys/a/f').because.map(({ value }) => value)).toEqual([
      'Edit(~/keys/a/**)',
      '~/keys',
    ]);
    expect(ask(sources, 'read', '../keys/a/../b').outcome).toBe('blocked');
  });

  it('withholds environment values and helpers', () => {
    for (const files of [
      { managed: ON, user: { env: { BASH_ENV: 's3cret' } } },
      { managed: { policyHelper: { path: 's3cret' } } },
    ]) {
      const result = ask(sourcesOf(files), 'command', 'ls');
      expect(result.because).toHaveLength(1);
      expect(JSON.stringify(result)).not.toContain('s3cret');
    }
  });
});

describe('managed sources', () => {
  const command = (sources, platform = 'macos') => ask(sources, 'command', 'ls', { platform }).outcome;
  const file = managed('file', ON);

  it('lets the highest source with a policy key shadow the rest, unless it merges', () => {
    expect(command([file, managed('os-policy', {})])).toBe('sandboxed');
    expect(command([file, managed('os-policy', { model: 'x' })])).toBe('unsandboxed');
    expect(command([file, managed('os-policy', { model: 'x' })], 'linux')).toBe('sandboxed');
    expect(command([file, managed('os-policy', { model: 'x', managedSourcesBehavior: 'merge' })])).toBe(
      'sandboxed',
    );
    const mergeBelow = managed('file', { ...ON, managedSourcesBehavior: 'merge' });
    expect(command([mergeBelow, managed('os-policy', { model: 'x' })])).toBe('unsandboxed');
  });

  it('keeps the domain lock and the allowlist of a shadowed source', () => {
    const sources = [
      managed('os-policy', ON),
      managed('file', locked('a.example')),
      ...sourcesOf({ user: locked('b.example') }),
    ];
    const connect = (host) => ask(sources, 'connect', host, { platform: 'macos' }).outcome;
    expect([connect('a.example'), connect('b.example')]).toEqual(['allowed', 'blocked']);
  });

  it('reads the Windows side from WSL only when an administrator says so, and HKCU only when it agrees', () => {
    const inherits = { wslInheritsWindowsSettings: true };
    expect(command([managed('os-policy', ON)], 'wsl')).toBe('unsandboxed');
    expect(command([managed('os-policy', { ...ON, ...inherits })], 'wsl')).toBe('sandboxed');
    expect(command([file, managed('file', { model: 'x', ...inherits }, { windows: true })], 'wsl')).toBe(
      'unsandboxed',
    );
    expect(command([managed('os-policy', inherits), managed('user-registry', ON)], 'wsl')).toBe(
      'unsandboxed',
    );
    expect(
      command([managed('os-policy', inherits), managed('user-registry', { ...ON, ...inherits })], 'wsl'),
    ).toBe('sandboxed');
  });

  it('skips a malformed remote cache, and takes no helper from one', () => {
    expect(command([file, managed('remote', '{')])).toBe('sandboxed');
    expect(command([file, managed('remote', { policyHelper: { path: '/h' } })])).toBe('unsandboxed');
  });
});

describe('the host', () => {
  const sources = sourcesOf({
    managed: { sandbox: { enabled: true, failIfUnavailable: true }, requiredMinimumVersion: '2.1.300' },
  });
  const outcome = (more) => ask(sources, 'command', 'ls', more).outcome;
  const at = (...versions) => ({ clients: versions.map((version) => ({ path: '/c', version })) });

  it('judges by the clients that would start', () => {
    expect(outcome(at('2.1.290'))).toBe('refused-to-start');
    expect(outcome(at('2.1.290', '2.1.358'))).toBe('sandboxed');
    expect(outcome(at('2.1.100'))).toBe('unknown');
    expect(outcome(at('2.1.358', '2.0.77'))).toBe('unknown');
  });

  it('knows that native Windows has no sandbox, and that a failing one is not a missing one', () => {
    expect(outcome({ platform: 'windows' })).toBe('refused-to-start');
    expect(outcome({ sandbox: { state: 'failing', reason: 'r', fix: 'F.' } })).toBe('unknown');
  });

  it('does not vouch for a file that was left unread', () => {
    const unread = { scope: 'user', file: FILES.user, state: 'unscanned', reason: 'it is a FIFO' };
    expect(outcome({ sources: [...sources, unread] })).toBe('unknown');
  });

  it('follows links where it is told how', () => {
    const denied = sourcesOf({
      managed: { sandbox: { enabled: true, filesystem: { denyRead: ['/link'] } } },
    });
    expect(ask(denied, 'read', '/real/f').outcome).toBe('allowed');
    const realPath = (path) => path.replace('/link', '/real');
    expect(ask(denied, 'read', '/real/f', { realPath }).outcome).toBe('blocked');
  });
});

it("lets a probe out through a user's exclusion, unless it is made by another command", () => {
  const sources = sourcesOf({ managed: ON, user: { sandbox: { excludedCommands: ['git *'] } } });
  const by = (command, runtime: any = 'claude-code') =>
    explain({ runtime, ...PLACE, sources }, { kind: 'connect', target: 'a.example:443', command }).outcome;
  expect([by(undefined), by('git push'), by('curl x'), by('git push', 'srt')]).toEqual([
    'allowed',
    'allowed',
    'blocked',
    'blocked',
  ]);
});

it('does not call a write blocked by a wildcard until it knows that the file exists', () => {
  const sources = sourcesOf({
    managed: { sandbox: { enabled: true, filesystem: { denyRead: ['./*.pem'] } } },
  });
  const write = (found) =>
    explain({ runtime: 'claude-code', ...PLACE, sources }, { kind: 'write', target: 'a.pem', found }).outcome;
  expect([undefined, 'file', 'nothing'].map(write)).toEqual(['unknown', 'blocked', 'allowed']);
});

it('relies on a rounded-up deny on Linux only', () => {
  const network = { allowedDomains: ['*.corp.example'], deny: ['g*.corp.example'] };
  const sources = sourcesOf({ managed: { sandbox: { enabled: true, network } } });
  const on = (platform) => ask(sources, 'connect', 'api.corp.example:443', { platform }).outcome;
  expect(['linux', 'macos'].map(on)).toEqual(['blocked', 'unknown']);
});
