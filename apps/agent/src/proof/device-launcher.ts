// The device's launcher, faults included, so that a proof tries what a user's client would meet.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { DeviceLauncher } from '@lockstep/proof';
import { SHELL_PREFIX } from '@lockstep/settings';
import { resolveManaged } from '@lockstep/targets';
import { sha256Hex } from '@lockstep/trust';
import { DiskFiles } from '../host/files.js';
import { currentPlatform, LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { readSmallFile } from '../host/small-file.js';
import { readLauncherRecord } from '../targets/claude-code/launcher/record.js';
import { readManagedFolder } from '../targets/claude-code/managed-folder.js';

/** Nothing is run. */
export function deviceLauncher(root: Root): DeviceLauncher {
  const files: DeviceLauncher['files'] = {};
  for (const [name, installed] of Object.entries(readLauncherRecord(root)?.hashes ?? {})) {
    const path = root.host(join(LAYOUT.launcherFolder, name));
    const file = readSmallFile(path);
    if (file.state !== 'read') continue;
    // Root owns the file here and the client's account does there, so the owner gets what others have here.
    const ofOthers = (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o5;
    // What others cannot read stays on the device.
    const bytes = ofOthers & 0o4 ? file.bytes : Buffer.alloc(0);
    const isChanged = sha256Hex(file.bytes) !== installed;
    files[name] = { mode: ofOthers * 0o111, ...(isChanged && { changedTo: bytes.toString('base64') }) };
  }
  const { sources } = readManagedFolder(new DiskFiles(root), LAYOUT.managedFolder, true);
  const prefix = resolveManaged(sources, currentPlatform()).values.get(`env.${SHELL_PREFIX}`)?.value;
  return {
    folder: root.place(LAYOUT.launcherFolder),
    prefix: typeof prefix === 'string' && prefix !== '' ? prefix : null,
    files,
  };
}
