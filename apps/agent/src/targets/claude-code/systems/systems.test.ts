// The readers for macOS, Windows and WSL, on fixtures. They have not been run on those systems.
import { deviceEvaluator } from '@lockstep/targets';
import { build, buildBinary } from 'plist';
import { describe, expect, test } from 'vitest';
import type { Files } from '../../../host/files.js';
import { scanAccount } from '../account.js';
import { linux, wsl } from './linux.js';
import { macos } from './macos.js';
import { windows } from './windows.js';

const POLICY = { sandbox: { enabled: true, enabledPlatforms: ['macos', 'linux', 'wsl'] } };

function filesOf(contents: Record<string, any>): Files {
  const names = (path: string) => [
    ...new Set(
      Object.keys(contents).flatMap((file) =>
        /^[\\/]/.test(file.slice(path.length)) && file.startsWith(path)
          ? file.slice(path.length + 1).split(/[\\/]/, 1)
          : [],
      ),
    ),
  ];
  const bytesOf = (content) =>
    Buffer.from(
      typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
  return {
    find(path) {
      const [isFile, isFolder] = [path in contents, names(path).length > 0];
      const stats: any = {
        mode: 0o755,
        uid: 0,
        isFile: () => isFile,
        isDirectory: () => isFolder,
      };
      return { path, stats: isFile || isFolder ? stats : undefined, folder: null, links: [] };
    },
    read: (path) =>
      path in contents ? { state: 'read', bytes: bytesOf(contents[path]) } : { state: 'absent' },
    list: (path) => ({ names: names(path) }),
  };
}

/** The evaluation for the system's first account, or for none. */
function evaluated(platform, system, files, accounts = system.accounts(files)) {
  const { sources, strays, gaps } = system.devicePolicy(files);
  const device = { platform, policy: null, managed: sources, strays, gaps, writable: [], clients: [] };
  const user = accounts[0] && scanAccount(files, system, accounts[0], (path) => path);
  return deviceEvaluator({ ...device, sandbox: { state: 'available' } })(user);
}

test('on Linux, the logins are the names that `last` prints above its closing line', () => {
  const logins = (records) => linux(() => `${records}\nwtmp begins Mon\n`).directory!.logins(filesOf({}));
  expect(logins('ann@corp.test pts/0 Mon\nreboot system boot Mon\n')).toEqual(['ann@corp.test']);
  expect(logins('')).toEqual([]);
});

describe('on macOS', () => {
  const record = (name, uid, home) => ({
    'dsAttrTypeStandard:RecordName': [name, 'an.alias'],
    'dsAttrTypeStandard:UniqueID': [uid],
    'dsAttrTypeStandard:PrimaryGroupID': ['20'],
    'dsAttrTypeStandard:NFSHomeDirectory': [home],
  });
  const system = macos(() =>
    build([record('dev', '501', '/Users/dev'), record('nobody', '-2', '/var/empty')]),
  );
  const base = { '/Library/Application Support/ClaudeCode/managed-settings.json': POLICY };
  const sandboxWith = (more) => evaluated('macos', system, filesOf({ ...base, ...more })).locks.sandbox.state;
  const PLIST = '/Library/Managed Preferences/com.anthropic.claudecode.plist';

  test('accounts come from Directory Services', () => {
    expect(system.accounts(filesOf({}))).toMatchObject([
      { name: 'dev', uid: 501, gid: 20, home: '/Users/dev' },
    ]);
  });

  test.each([
    ['no profile', {}, 'held'],
    ['an XML profile', { [PLIST]: build({ model: 'x' }) }, 'broken'],
    ['a binary profile', { [PLIST]: buildBinary({ model: 'x' }) }, 'broken'],
    ["a user's profile", { [PLIST.replace('/com.', '/dev/com.')]: build({ model: 'x' }) }, 'broken'],
    ['a profile that merges', { [PLIST]: build({ model: 'x', managedSourcesBehavior: 'merge' }) }, 'held'],
    ['a damaged profile', { [PLIST]: 'bplist00' }, 'unknown'],
  ])('with %s the sandbox lock is as it should be', (_, more, state) => {
    expect(sandboxWith(more)).toBe(state);
  });
});

const registry = (values) => () =>
  JSON.stringify({
    machine: '',
    current: '',
    profiles: [{ sid: 'S-1-5-21-1-1001', home: 'C:\\Users\\dév', loaded: true, settings: '', wsl: [] }],
    ...values,
  }).replace('é', '\\u00e9') + '\r\n';

describe('on Windows', () => {
  test('a policy in HKLM that leaves Windows out is exempt', () => {
    const system = windows(registry({ machine: JSON.stringify(POLICY) }));
    expect(system.accounts(filesOf({}))).toMatchObject([{ name: 'dév' }]);
    expect(evaluated('windows', system, filesOf({})).locks.sandbox.state).toBe('exempt');
  });

  test('a drop-in under Program Files is read, and the file under ProgramData is not', () => {
    const read = filesOf({
      'C:\\Program Files\\ClaudeCode\\managed-settings.d\\a.json': { sandbox: { enabled: true } },
    });
    expect(evaluated('windows', windows(registry({})), read).locks.sandbox.state).toBe('unavailable');
    const retired = filesOf({ 'C:\\ProgramData\\ClaudeCode\\managed-settings.json': POLICY });
    expect(evaluated('windows', windows(registry({})), retired)).toMatchObject({
      locks: { sandbox: { state: 'off' } },
      findings: [{ effect: 'ignored', message: expect.stringContaining('no longer read') }],
    });
  });
});

describe('on WSL', () => {
  const files = filesOf({ '/mnt/c/Windows/x': '', '/etc/claude-code/managed-settings.json': POLICY });
  const sandboxWith = (run) => evaluated('wsl', wsl(run), files, []).locks.sandbox.state;

  test('the Windows policy shadows the Linux files only when it says so', () => {
    expect(sandboxWith(registry({ machine: '{"model":"x"}' }))).toBe('held');
    expect(sandboxWith(registry({ machine: '{"model":"x","wslInheritsWindowsSettings":true}' }))).toBe(
      'broken',
    );
  });

  test('a registry that cannot be read leaves the locks unknown', () => {
    expect(sandboxWith(() => 'not JSON')).toBe('unknown');
  });
});
