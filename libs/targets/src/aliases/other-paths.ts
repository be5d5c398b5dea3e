// Every other path to what a list of denies covers: through a second mount, at a link's target, or both.
import { containsPath, fixedPart, type PathPattern } from '@lockstep/settings';
import { isCommonGround, outwardLinks, type Disk } from './links.js';
import { aliasFinder, moved, type Mount, type MountAlias } from './mounts.js';

/** The machine as one account sees it. */
export interface DiskView {
  mounts: readonly Mount[];
  disk: Disk;
  /** With its links followed. */
  home: string;
}

export interface OtherPath<Deny extends PathPattern = PathPattern> extends PathPattern {
  deny: Deny;
  /** The link in the denied folder that leads here, or to what `mount` shows here. */
  link?: string;
  mount?: Pick<MountAlias, 'view' | 'of'>;
}

/** The denied paths as second mounts show them. Those that the account cannot enter are left out. */
export function mountedPaths<Deny extends PathPattern>(
  denies: readonly Deny[],
  view: DiskView,
  isDenied: (path: string) => boolean = () => true,
): OtherPath<Deny>[] {
  const aliasesOf = reachableAliases(view, isDenied);
  return denies.flatMap((deny) => aliasesOf(followed(deny, view.disk)).map((alias) => ({ ...alias, deny })));
}

/** Of the denied folders, this many are searched for links. */
const MOST_SEARCHED = 64;

/**
 * The targets of the links in denied folders, and those targets as second mounts show them.
 *
 * @param isDenied Takes a real path. False where the policy reopens part of a denied folder.
 */
export function linkedPaths<Deny extends PathPattern>(
  denies: readonly Deny[],
  view: DiskView,
  isDenied: (path: string) => boolean,
): OtherPath<Deny>[] {
  const { disk, home } = view;
  const aliasesOf = reachableAliases(view, () => true);
  const folders = new Map<string, Deny>();
  for (const deny of denies) {
    if (deny.glob || folders.size >= MOST_SEARCHED) continue;
    const { path, kind } = disk.look(deny.path);
    if (kind === 'folder' && !folders.has(path)) folders.set(path, deny);
  }
  return [...folders].flatMap(([folder, deny]) =>
    outwardLinks(disk, folder, home, isDenied).flatMap(({ link, target: { path } }) => {
      const target = { path, glob: false };
      return [target, ...aliasesOf(target)].map((each) => ({ ...each, deny, link }));
    }),
  );
}

/** The second views of `/` as a whole, such as WSLg's. Nobody works in one, so it can be denied whole. */
export function secondRoots({ mounts, disk, home }: DiskView): string[] {
  const volume = mounts.find(({ point }) => point === '/')?.volume;
  if (mounts.filter((mount) => mount.volume === volume).length < 2) return [];
  return aliasFinder(mounts)({ path: '/', glob: false })
    .filter(({ of, view }) => of === '/' && !isCommonGround(view, home) && disk.look(view).kind !== 'closed')
    .map(({ view }) => view);
}

function reachableAliases(
  { mounts, disk, home }: DiskView,
  isDenied: (path: string) => boolean,
): (pattern: PathPattern) => Omit<OtherPath, 'deny'>[] {
  const aliasesOf = aliasFinder(mounts);
  return (pattern) =>
    aliasesOf(pattern).flatMap(({ view, of, ...alias }) => {
      const start = fixedPart(alias);
      // A system folder that is mounted into a denied one, as for a chroot, is no secret.
      const isLent = containsPath(fixedPart(pattern), of) && isCommonGround(start, home);
      const matters = !isLent && (alias.glob || isDenied(moved(start, view, of)));
      return matters && disk.look(start).kind !== 'closed' ? [{ ...alias, mount: { view, of } }] : [];
    });
}

function followed(pattern: PathPattern, disk: Disk): PathPattern {
  const start = fixedPart(pattern);
  return { path: moved(pattern.path, start, disk.look(start).path), glob: pattern.glob };
}
