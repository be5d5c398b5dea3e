// Who can read and who can change the managed files. The client checks neither.
import type { Stats } from 'node:fs';
import type { DeviceSnapshot } from '@lockstep/targets';
import type { Place } from './files.js';

/** Every folder that resolving a place passed through, apart from the top one. */
function foldersTo(place: Place): { folder: Place; holds: Place }[] {
  return [place, ...place.links].flatMap((holds) =>
    holds.folder?.folder ? [{ folder: holds.folder, holds }, ...foldersTo(holds.folder)] : [],
  );
}

const octal = ({ mode }: Stats): string => (mode & 0o7777).toString(8).padStart(4, '0');

/** Why an ordinary account cannot read a place, or undefined when all can. */
export function whyClosed(place: Place): string | undefined {
  const closed = foldersTo(place).find(({ folder }) => folder.stats && !(folder.stats.mode & 0o001))?.folder;
  if (closed?.stats)
    return `${closed.path} has mode ${octal(closed.stats)}, so ordinary accounts cannot enter it`;
  const needed = place.stats?.isDirectory() ? 0o005 : 0o004;
  return place.stats && (place.stats.mode & needed) !== needed
    ? `${place.path} has mode ${octal(place.stats)}, so ordinary accounts cannot read it`
    : undefined;
}

/** The places, and the folders on the way to them, that someone besides root can change. */
export function writableAmong(
  places: readonly Place[],
  isRoot: (uid: number) => boolean,
): DeviceSnapshot['writable'] {
  const found = new Map<string, string>();
  const note = ({ path, stats }: Place, bits: number): void => {
    if (!stats) return;
    const open = stats.mode & bits;
    if (!isRoot(stats.uid)) found.set(path, `its owner, uid ${stats.uid}`);
    else if (open)
      found.set(path, `${open & 0o002 ? 'anyone' : `group ${stats.gid}`} (mode ${octal(stats)})`);
  };
  for (const place of places) {
    note(place, 0o022);
    for (const { folder, holds } of foldersTo(place)) {
      const { mode = 0, gid = 0 } = folder.stats ?? {};
      // In a sticky folder only its owner can replace an entry, but anyone can make a missing one.
      const protectedBySticky = (mode & 0o1000) !== 0 && holds.stats !== undefined && isRoot(holds.stats.uid);
      note(folder, protectedBySticky ? 0 : isRoot(gid) ? 0o002 : 0o022);
    }
  }
  return [...found].map(([file, by]) => ({ file, by }));
}
