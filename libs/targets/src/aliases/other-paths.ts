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

/** Takes a real path. False where the policy reopens part of a denied folder. */
type IsDenied = (path: string) => boolean;

/** The denied paths as second mounts show them. Those that the account cannot enter are left out. */
export function mountedPaths<Deny extends PathPattern>(
  denies: readonly Deny[],
  view: DiskView,
  isDenied: IsDenied = () => true,
): OtherPath<Deny>[] {
  const aliasesOf = reachableAliases(view, isDenied);
  return denies.flatMap((deny) => {
    const written = fixedPart(deny);
    const real = view.disk.look(written).path;
    if (real !== written && real !== view.home && isCommonGround(real, view.home)) return [];
    return aliasesOf({ path: moved(deny.path, written, real), glob: deny.glob }).map((alias) => ({
      ...alias,
      deny,
    }));
  });
}

/** Of the denied folders, this many are searched for links. */
const MOST_SEARCHED = 64;

/** The targets of the links in denied folders, and those targets as second mounts show them. */
export function linkedPaths<Deny extends PathPattern>(
  denies: readonly Deny[],
  view: DiskView,
  isDenied: IsDenied,
): (OtherPath<Deny> & { link: string })[] {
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

/** Both kinds, where something is there to be read. */
export function existingPaths<Deny extends PathPattern>(
  denies: readonly Deny[],
  view: DiskView,
  isDenied: IsDenied,
): OtherPath<Deny>[] {
  return [...mountedPaths(denies, view, isDenied), ...linkedPaths(denies, view, isDenied)].filter(
    (other) => view.disk.look(originalOf(other)).kind !== 'nothing',
  );
}

/** What a second mount shows at `path`, which lies under its view. */
export function originalOf(other: Omit<OtherPath, 'deny'>, path = fixedPart(other)): string {
  return other.mount ? moved(path, other.mount.view, other.mount.of) : path;
}

/** The second views of `/` as a whole, such as WSLg's. Nobody works in one, so it can be denied whole. */
export function secondRoots({ mounts, disk, home }: DiskView): string[] {
  return aliasFinder(mounts)({ path: '/', glob: false })
    .filter(({ of, view }) => of === '/' && !isCommonGround(view, home) && disk.look(view).kind === 'folder')
    .map(({ view }) => view);
}

function reachableAliases(
  { mounts, disk, home }: DiskView,
  isDenied: IsDenied,
): (pattern: PathPattern) => Omit<OtherPath, 'deny'>[] {
  const aliasesOf = aliasFinder(mounts);
  return (pattern) =>
    aliasesOf(pattern).flatMap(({ view, of, ...alias }) => {
      const start = fixedPart(alias);
      // A system folder that is mounted into a denied one, as for a chroot, is no secret.
      if (containsPath(fixedPart(pattern), of) && isCommonGround(start, home)) return [];
      if (!alias.glob && !isDenied(moved(start, view, of))) return [];
      return disk.look(start).kind === 'closed' ? [] : [{ ...alias, mount: { view, of } }];
    });
}
