// Accounts and managed settings on macOS.
import { parse } from 'plist';
import * as z from 'zod';
import { under } from '../../../host/files.js';
import { layoutOf } from '../../../host/layout.js';
import type { Commands } from '../../../host/system-programs.js';
import { preferences } from '../../preferences.js';
import { readManagedFolder } from '../managed-folder.js';
import { straysAt, type System } from './system.js';

const { managedFolder } = layoutOf('macos');
const PREFERENCES = '/Library/Managed Preferences';
const PLIST = 'com.anthropic.claudecode.plist';

const ATTRIBUTES = ['RecordName', 'UniqueID', 'PrimaryGroupID', 'NFSHomeDirectory'];
const recordsSchema = z.array(z.record(z.string(), z.array(z.string())));

export function macos(run: Commands): System {
  return {
    // `/etc/passwd` omits people on macOS.
    accounts() {
      const records = recordsSchema.parse(
        parse(run('/usr/bin/dscl', ['-plist', '.', '-readall', '/Users', ...ATTRIBUTES])),
      );
      return records.flatMap((record) => {
        const [name, uid, gid, home] = ATTRIBUTES.map((key) => record[`dsAttrTypeStandard:${key}`]?.[0]);
        return name && Number(uid) >= 0 && home?.startsWith('/')
          ? [{ name, uid: Number(uid), gid: Number(gid ?? 20), home }]
          : [];
      });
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
