// Denied paths that Codex cannot mount over on Linux, so that it does not start. Each is measured in test/clients.
import { anchorPath, containsPath, fixedPart, matchPath, type PathPattern } from '@lockstep/settings';
import { under, type DiskFiles } from '../../host/files.js';

/** For one account. What lies beyond it goes unnamed, and Codex still runs nothing. */
const MAX_ENTRIES = 2000;

/** `denyRead` is as Codex's file lists it. The answer names no file inside a denied folder. */
export function whyCodexStops(files: DiskFiles, home: string, denyRead: string[]): string | undefined {
  const denied = denyRead.map((text) => anchorPath(text, { home, base: home }));
  const [globs, paths] = [denied.filter(({ glob }) => glob), denied.filter(({ glob }) => !glob)];
  const isLink = (path: string): boolean => {
    const { links, stats } = files.find(path);
    return links.length > 0 && stats !== undefined;
  };
  const link = paths.find(({ path }) => isLink(path));
  if (link) return `the denied path ${link.path} is a symbolic link. Replace it with what it leads to`;

  const matchIn = searcher(files);
  for (const { path } of paths) {
    const glob = matchIn(path, globs);
    if (glob)
      return `the denied pattern ${glob.path} matches a file in the denied ${path}. Narrow the pattern`;
  }
  const linked = globs.find((glob) => isLink(fixedPart(glob)) && matchIn(fixedPart(glob), [glob]));
  return (
    linked && `the denied pattern ${linked.path} starts at a symbolic link. Name its target in the policy`
  );
}

/** Finds a glob that matches a file under a folder. No link inside is followed, and no folder becomes watched. */
function searcher(files: DiskFiles): (top: string, globs: PathPattern[]) => PathPattern | undefined {
  let left = MAX_ENTRIES;
  return (top, globs) => {
    const near = globs.filter((glob) => containsPath(fixedPart(glob), top));
    const folders = near.length > 0 ? [top] : [];
    for (const folder of folders) {
      for (const path of files.peek(folder).names.map((name) => under(folder, name))) {
        if (left-- <= 0) return undefined;
        const { stats, links } = files.find(path);
        if (links.length > 0) continue;
        if (stats?.isDirectory()) folders.push(path);
        const found = stats?.isFile() ? near.find((glob) => matchPath(glob, path) !== null) : undefined;
        if (found) return found;
      }
    }
    return undefined;
  };
}
