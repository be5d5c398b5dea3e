// What links and second mounts add to the answer about one path, for any target.
import { containsPath, matchPath, type PathPattern } from '@lockstep/settings';
import { aliasFinder } from './mounts.js';
import { existingPaths, type DiskView } from './other-paths.js';
import { describeOtherPath } from './wording.js';

/** For a real path that is closed, or is reached through a hidden link: a sentence on where the file is open. */
export function whereOpen(path: string, view: DiskView, isOpen: (path: string) => boolean): string {
  const open = [path, ...aliasFinder(view.mounts)({ path, glob: false }).map((alias) => alias.path)].find(
    (each) => isOpen(each) && view.disk.look(each).kind !== 'closed',
  );
  if (open === undefined) return '';
  return ` Commands can still read the same file as ${open}, ${open === path ? "the link's target" : 'through a second mount'}.`;
}

/** For a real path that is open: a sentence on the denied file that it shows. */
export function whatItShows(
  path: string,
  denies: readonly PathPattern[],
  view: DiskView,
  isOpen: (path: string) => boolean,
): string {
  const other = existingPaths(denies, view, (each) => !isOpen(each)).find(
    (each) => matchPath(each, path) !== null && !containsPath(each.deny.path, path),
  );
  return other ? ` ${describeOtherPath(other)}` : '';
}
