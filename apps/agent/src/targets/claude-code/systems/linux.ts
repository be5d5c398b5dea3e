// Accounts and managed settings on Linux, and in WSL.
import { parsePasswd, type Account } from '../../../host/accounts.js';
import { under, type Files } from '../../../host/files.js';
import { layoutOf } from '../../../host/layout.js';
import type { Commands } from '../../../host/system-programs.js';
import { readManagedFolder } from '../managed-folder.js';
import { POLICY_KEY, readRegistry, registrySource } from './registry.js';
import { straysAt, type System } from './system.js';

const { managedFolder } = layoutOf('linux');
const WRONG_FOLDERS = ['/etc/claude', '/etc/ClaudeCode', '/etc/claude_code', '/usr/local/etc/claude-code'];

const DRIVE = '/mnt/c';
const POWERSHELL = `${DRIVE}/Windows/System32/WindowsPowerShell/v1.0/powershell.exe`;

export function linux(run: Commands): System {
  return {
    accounts(files) {
      const listed = parsePasswd(run('getent', ['passwd']));
      return [...listed, ...unlistedOwners(files, listed, run)];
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

/** A directory service seldom lists its accounts, but answers for each one that owns a home here. */
function unlistedOwners(files: Files, listed: readonly Account[], run: Commands): Account[] {
  const inside = (folder: string): string[] => files.list(folder).names.map((name) => under(folder, name));
  const ownerOf = (path: string): number | undefined => files.find(path).stats?.uid;
  // Homes may be one level down, in a folder for each domain.
  const homes = inside('/home').flatMap((path) => (ownerOf(path) === 0 ? inside(path) : [path]));
  const owners = new Set(
    homes.map(ownerOf).filter((uid) => uid !== undefined && !listed.some((each) => each.uid === uid)),
  );
  return [...owners].flatMap((uid) => {
    try {
      return parsePasswd(run('getent', ['passwd', String(uid)]));
    } catch (error) {
      // Exit code 2: the account is gone.
      if ((error as { status?: number }).status === 2) return [];
      throw error;
    }
  });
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
        own.gaps.push({ file: `HKLM\\${POLICY_KEY}`, reason: 'PowerShell could not be run from WSL' });
      }
      return own;
    },
  };
}
