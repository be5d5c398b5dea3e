// Accounts and managed settings on Linux, and in WSL.
import { parsePasswd } from '../../../host/accounts.js';
import { textOf, under } from '../../../host/files.js';
import { layoutOf } from '../../../host/layout.js';
import type { Commands } from '../../../host/system-programs.js';
import { readManagedFolder } from '../managed-folder.js';
import { POLICY_KEY, readRegistry, registrySource } from './registry.js';
import { straysAt, type System } from './system.js';

const { managedFolder } = layoutOf('linux');
const WRONG_FOLDERS = ['/etc/claude', '/etc/ClaudeCode', '/etc/claude_code', '/usr/local/etc/claude-code'];

const MAX_LOGINS = 200;

const DRIVE = '/mnt/c';
const POWERSHELL = `${DRIVE}/Windows/System32/WindowsPowerShell/v1.0/powershell.exe`;

export function linux(run: Commands): System {
  return {
    accounts(files) {
      const local = new Set(parsePasswd(textOf(files, '/etc/passwd', 16)).map(({ name }) => name));
      return parsePasswd(run('getent', ['passwd'])).map((account) => ({
        ...account,
        origin: local.has(account.name) ? 'local' : 'directory',
      }));
    },
    directory: {
      lookUp: (keys) =>
        parsePasswd(askFor(keys, run)).map((account) => ({ ...account, origin: 'directory' })),
      logins: (files) => [...files.list('/run/user').names.map(Number), ...lastLogins(run)],
      homes: '/home',
    },
    devicePolicy(files) {
      const folder = readManagedFolder(files, managedFolder, true);
      const misplaced = WRONG_FOLDERS.map((each) => under(each, 'managed-settings.json'));
      const strays = straysAt(files, misplaced, `the managed folder is ${managedFolder}`);
      return { ...folder, strays: [...folder.strays, ...strays], gaps: [] };
    },
    accountPolicy: () => [],
  };
}

function askFor(keys: readonly (number | string)[], run: Commands): string {
  try {
    return run('getent', ['--', 'passwd', ...keys.map(String)]);
  } catch (error) {
    // Exit code 2: it does not know one of them, and has printed the others.
    const { status, stdout = '' } = error as { status?: number; stdout?: string };
    if (status === 2) return stdout;
    throw error;
  }
}

/** These show a session that began and ended between two scans. Not every system has `last`. */
function lastLogins(run: Commands): string[] {
  try {
    // After an empty line, it says when its records begin.
    const [records = ''] = run('last', ['-w', '-n', String(MAX_LOGINS)]).split(/(?:^|\n)\n/);
    return (records.match(/^\S+/gm) ?? []).filter((name) => name !== 'reboot');
  } catch {
    return [];
  }
}

/** Linux, and the Windows side's policy, which `wslInheritsWindowsSettings` lets outrank it. */
export function wsl(run: Commands): System {
  const base = linux(run);
  return {
    ...base,
    devicePolicy(files) {
      const own = base.devicePolicy(files);
      if (!files.find(`${DRIVE}/Windows`).stats) return own;
      const { sources } = readManagedFolder(files, `${DRIVE}/Program Files/ClaudeCode`, false);
      own.sources.push(...sources.map((source) => ({ ...source, windows: true })));
      try {
        const { machine, current } = readRegistry(run, POWERSHELL);
        own.sources.push(
          registrySource('HKLM', 'os-policy', machine),
          registrySource('HKCU', 'user-registry', current),
        );
      } catch {
        own.gaps.push({
          file: `HKLM\\${POLICY_KEY}`,
          reason: 'PowerShell could not be run from WSL',
          fix: 'Turn on [interop] in /etc/wsl.conf and restart the distribution. If Windows programs fail with "Exec format error", restore /proc/sys/fs/binfmt_misc/WSLInterop.',
        });
      }
      return own;
    },
  };
}
