// Accounts and managed settings on macOS.
import { parse } from 'plist';
import * as z from 'zod';
import type { Account } from '../../../host/accounts.js';
import { under } from '../../../host/files.js';
import { layoutOf } from '../../../host/layout.js';
import type { Commands } from '../../../host/system-programs.js';
import { preferences } from '../../preferences.js';
import { readManagedFolder } from '../managed-folder.js';
import { straysAt, type System } from './system.js';

const { managedFolder } = layoutOf('macos');
const PREFERENCES = '/Library/Managed Preferences';
const PLIST = 'com.anthropic.claudecode.plist';

const ATTRIBUTES = ['RecordName', 'UniqueID', 'PrimaryGroupID', 'NFSHomeDirectory', 'UserShell'];
/** The same, as `dscacheutil` names them. */
const CACHE_FIELDS = ['name', 'uid', 'gid', 'dir', 'shell'];
const recordsSchema = z.array(z.record(z.string(), z.array(z.string())));

export function macos(run: Commands): System {
  return {
    // `/etc/passwd` omits people on macOS.
    accounts() {
      const records = recordsSchema.parse(
        parse(run('/usr/bin/dscl', ['-plist', '.', '-readall', '/Users', ...ATTRIBUTES])),
      );
      return records.flatMap((record) =>
        accountOf(
          ATTRIBUTES.map((key) => record[`dsAttrTypeStandard:${key}`]?.[0]),
          'local',
        ),
      );
    },
    // The local node lists mobile accounts, but no network account.
    directory: {
      lookUp: (keys) =>
        keys.flatMap((key) => {
          const by = typeof key === 'number' ? 'uid' : 'name';
          const record = run('/usr/bin/dscacheutil', ['-q', 'user', '-a', by, String(key)]);
          const fields = CACHE_FIELDS.map((field) => new RegExp(`^${field}: (.*)`, 'm').exec(record)?.[1]);
          return accountOf(fields, 'directory');
        }),
      // Whoever is logged in at the screen owns the console.
      logins: (files) => [files.find('/dev/console').stats?.uid ?? 0],
      homes: '/Users',
    },
    devicePolicy(files) {
      const folder = readManagedFolder(files, managedFolder, true);
      const plist = under(PREFERENCES, PLIST);
      const strays = [
        ...straysAt(
          files,
          ['/etc/claude-code/managed-settings.json'],
          `on macOS the managed folder is ${managedFolder}`,
        ),
        ...straysAt(
          files,
          [under('/Library/Preferences', PLIST)],
          'only preferences that a profile manages count',
        ),
      ];
      return {
        sources: [preferences(files, plist), ...folder.sources],
        strays: [...folder.strays, ...strays],
        places: [...folder.places, files.find(plist)],
        gaps: [],
      };
    },
    accountPolicy: (files, { name }) => [preferences(files, under(PREFERENCES, name, PLIST))],
  };
}

function accountOf(
  [name, uid, gid, home, shell]: (string | undefined)[],
  origin: Account['origin'],
): Account[] {
  return name && Number(uid) >= 0 && home?.startsWith('/')
    ? [{ name, uid: Number(uid), gid: Number(gid ?? 20), home, shell, origin }]
    : [];
}
