// Paths as the kernel sees them.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Whether `path` is `folder` or lies in it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** `path` with its links followed, as far as it exists. */
export function realLocation(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realLocation(dirname(path)), basename(path));
  }
}

/** `path` and the folders above it, nearest first. */
export function lineage(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...lineage(dirname(path))];
}
