import { chmodSync, existsSync, lstatSync, statSync } from 'node:fs';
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

/**
 * Makes the client's managed folders and names those that were missing. They are shared with other tools, so
 * one that exists is left as it is. A running client does not watch a folder made later, hence at enrolment.
 */
export function makeManagedFolders(root: Root): string[] {
  const missing = [LAYOUT.managedFolder, LAYOUT.dropInFolder].filter(
    (folder) => !existsSync(root.host(folder)),
  );
  for (const folder of missing) makeFolder(root.host(folder), 0o755);
  return missing;
}

/** Reopens those of the agent's own folders that were closed to ordinary accounts, and names them. */
export function restoreModes(root: Root, folders: readonly string[]): string[] {
  const closed = folders.filter((folder) => {
    const stats = lstatSync(root.entry(folder));
    return stats.isDirectory() && (stats.mode & 0o055) !== 0o055 && process.platform !== 'win32';
  });
  for (const folder of closed) chmodSync(root.entry(folder), 0o755);
  return closed;
}
