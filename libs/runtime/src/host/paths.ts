// Paths on the host, for rules that may name something which does not exist yet.
import { lstatSync, realpathSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { containsPath } from '@lockstep/settings';

/** An absolute path with its links followed, as far as it exists. */
export function realLocation(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realLocation(dirname(path)), basename(path));
  }
}

/** Whether one of the folders holds the path, as it is written or with its links followed. */
export function isWithin(folders: readonly string[], path: string): boolean {
  const real = realLocation(path);
  return folders.some((folder) => containsPath(folder, path) || containsPath(folder, real));
}

/** An absolute path and every folder above it, deepest first. */
export function selfAndParents(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...selfAndParents(dirname(path))];
}

/** What lies at the path, with no link followed. Undefined if nothing does, or it cannot be seen. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
