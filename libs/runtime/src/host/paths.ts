// Paths on the host, for rules that may name something which does not exist yet.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** An absolute path with its links followed, as far as it exists. */
export function realLocation(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realLocation(dirname(path)), basename(path));
  }
}

/** An absolute path and every folder above it, deepest first. */
export function selfAndParents(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...selfAndParents(dirname(path))];
}
