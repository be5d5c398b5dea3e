import { chmodSync, statSync } from 'node:fs';
import { makeFolder } from '@lockstep/disk';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { closeToUsers } from './access-list.js';

/** Makes the state folders, and puts their modes right. */
export function keepStateFolders(root: Root): void {
  const modes = {
    [LAYOUT.stateFolder]: 0o755,
    [LAYOUT.privateFolder]: 0o700,
    [LAYOUT.publicFolder]: 0o755,
    [LAYOUT.launcherFolder]: 0o755,
  };
  for (const [folder, mode] of Object.entries(modes)) {
    const path = root.host(folder);
    makeFolder(path, mode);
    if ((statSync(path).mode & 0o777) !== mode && process.platform !== 'win32') chmodSync(path, mode);
  }
  if (process.platform === 'win32') closeToUsers(root.host(LAYOUT.privateFolder));
}
