// The file system as one reader sees it. Every path is an inside path, and whatever lies at one may be hostile.
import { lstatSync, opendirSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { containsPath } from '@lockstep/settings';
import { deadMountFault, readFault, type ReadFault } from './read-fault.js';
import type { Root } from './root.js';
import { readSmallFile, type SmallFile } from './small-file.js';

const MAX_LINKS = 40;
const MAX_PATH = 4096;
const MAX_NAMES = 5000;

export interface Ids {
  uid: number;
  gid: number;
  groups?: readonly number[];
}

export interface MountOptions {
  /** Folders that would hang whoever touched them. */
  deadMounts?: readonly string[];
  /** Told each real path before the disk is asked about it. */
  beforeTouching?: (path: string) => void;
}

export interface DiskOptions extends MountOptions {
  /** The account whose whole rights apply. Only then does a refusal show what its client cannot read. */
  reader?: Ids;
}

const DENIED = 'it cannot be read (EACCES)';

/** Where a path leads. With neither `stats` nor `obstacle`, nothing is there. */
export interface Place {
  /** With every link followed. */
  path: string;
  stats?: Stats;
  /** Why it could not be reached. It completes "Lockstep did not read it, because ...". */
  obstacle?: string;
  /** What removes the obstacle, as a sentence, where that is known. */
  fix?: string;
  /** The folder whose mode keeps the account out. Its client can then load nothing from here either. */
  closedBy?: Place;
  /** It is a file whose own mode keeps the account from reading it. */
  closedFile?: boolean;
  folder: Place | null;
  /** The links that the last name led through. */
  links: Place[];
}

export type Listing = { names: string[]; obstacle?: string };

/** What the readers of settings, projects and clients need. Tests of other systems give them a fake. */
export interface Files {
  find(path: string): Place;
  read(path: string, maxMiB?: number): SmallFile;
  /** Sorted. A missing folder is empty. */
  list(path: string): Listing;
}

/** Remembers each folder that it passes, so make a new one for each reader and each scan. */
export class DiskFiles implements Files {
  private readonly places = new Map<string, Place>();
  /** The paths that were read, for the daemon to watch. A last name `*` stands for any in that folder. */
  readonly watched = new Set<string>();
  /** All that its answers came from, by real path. */
  readonly trail = {
    /** Parents first, and with no link followed. */
    looked: [] as Place[],
    /** The folders whose names were read. */
    listed: new Set<string>(),
    /** The files that were read more than once, by any name. */
    readAgain: new Set<string>(),
    /** Those that may give another answer next time although they look the same, as after a read that failed. */
    unsure: new Set<string>(),
  };

  /** `limitedTo` applies an account's rights by the mode bits, on top of what the kernel applies to this process. */
  constructor(
    private readonly root: Root,
    private readonly limitedTo?: Ids,
    private readonly options: DiskOptions = {},
  ) {}

  /** Whose rights apply, beside this process's own. */
  get rights(): unknown {
    return [this.limitedTo, this.options.reader];
  }

  find(path: string): Place {
    if (path.length > MAX_PATH) return { path, obstacle: 'its path is too long', folder: null, links: [] };
    return this.walk(path, 0);
  }

  read(path: string, maxMiB?: number): SmallFile {
    const place = this.find(path);
    this.watchFile(place);
    const obstacle = place.obstacle ?? this.denial(place, 0o4);
    if (obstacle) return { state: 'unreadable', reason: obstacle, ...(place.fix && { fix: place.fix }) };
    if (!place.stats || place.stats.isDirectory()) return { state: 'absent' };
    // Opening a device can have an effect of its own.
    if (!place.stats.isFile()) return { state: 'unreadable', reason: 'it is not a regular file' };
    const file = readSmallFile(this.root.place(place.path), maxMiB, ({ dev, ino }) => {
      // A folder above it was swapped since the look. Swapping it back would leave no trace on the file.
      if (dev !== place.stats?.dev || ino !== place.stats.ino) this.trail.unsure.add(place.path);
    });
    if (file.state !== 'read') this.trail.unsure.add(place.path);
    return file;
  }

  /** Counts the file as read. */
  watchFile(place: Place): void {
    if (this.watched.has(place.path)) this.trail.readAgain.add(place.path);
    for (const { path } of [...place.links, place]) this.watch(path);
  }

  list(path: string): Listing {
    this.watch(join(this.find(path).path, '*'));
    return this.peek(path);
  }

  /** Lists a folder without watching it. */
  peek(path: string): Listing {
    const place = this.find(path);
    if (!place.stats?.isDirectory()) return { names: [], obstacle: place.obstacle };
    const obstacle = this.denial(place, 0o4);
    if (obstacle) return { names: [], obstacle };
    const names: string[] = [];
    this.trail.listed.add(place.path);
    try {
      const folder = opendirSync(this.root.place(place.path));
      for (let entry; names.length <= MAX_NAMES && (entry = folder.readSync());) names.push(entry.name);
      folder.closeSync();
    } catch (error) {
      this.trail.unsure.add(place.path);
      return { names: [], obstacle: obstacleOf(error).obstacle };
    }
    return {
      names: names.sort(),
      ...(names.length > MAX_NAMES && { obstacle: `it has over ${MAX_NAMES} entries` }),
    };
  }

  /** A watch on a dead mount would hang the daemon. */
  private watch(path: string): void {
    if (!this.options.deadMounts?.some((mount) => containsPath(mount, path))) this.watched.add(path);
  }

  private walk(path: string, depth: number): Place {
    let place = this.places.get(path);
    if (place) return place;
    // Opening a share that a user names would sign in to its host as this machine.
    if (process.platform === 'win32' && /^[\\/]{2}/.test(path))
      return { path, obstacle: 'it is not on a local drive', folder: null, links: [] };
    const parent = dirname(path);
    place = parent === path ? this.look(path, null) : this.step(this.walk(parent, depth), basename(path));
    if (place.stats?.isSymbolicLink()) place = this.follow(place, depth + 1);
    this.places.set(path, place);
    return place;
  }

  private step(folder: Place, name: string): Place {
    const path = join(folder.path, name);
    if (folder.obstacle || !folder.stats?.isDirectory()) {
      const { obstacle, fix, closedBy } = folder;
      return { path, obstacle, fix, closedBy, folder, links: [] };
    }
    if (folder.folder && this.denial(folder, 0o1)) return this.refused(path, folder);
    // What lies there depends on which process asks.
    if (path === '/proc') return { path, obstacle: 'it leads into /proc', folder, links: [] };
    return name === '..' || name === '.' ? this.walk(path, 0) : this.look(path, folder);
  }

  private look(path: string, folder: Place | null): Place {
    const place = this.lookAt(path, folder);
    this.trail.looked.push(place);
    return place;
  }

  /** What is at a real path now. The caller has checked that no link has since taken the place of a folder above it. */
  lookAt(path: string, folder: Place | null = null): Place {
    if (this.options.deadMounts?.includes(path))
      return { path, ...asObstacle(deadMountFault(path)), folder, links: [] };
    this.options.beforeTouching?.(path);
    try {
      const stats = lstatSync(this.root.place(path), { throwIfNoEntry: false });
      return { path, stats, closedFile: stats?.isFile() && this.keepsOut(stats, 0o4), folder, links: [] };
    } catch (error) {
      if (folder && (error as NodeJS.ErrnoException).code === 'EACCES') return this.refused(path, folder);
      return { path, ...obstacleOf(error), folder, links: [] };
    }
  }

  /** A refusal that the folder's mode does not explain may be for the scan alone, as a user's FUSE mount is. */
  private refused(path: string, folder: Place): Place {
    const closedBy = folder.stats && this.keepsOut(folder.stats, 0o1) ? folder : undefined;
    return { path, obstacle: DENIED, closedBy, folder, links: [] };
  }

  private keepsOut(stats: Stats, right: number): boolean {
    return this.options.reader !== undefined && !allows(stats, this.options.reader, right);
  }

  private follow(link: Place, depth: number): Place {
    const stuck = (obstacle: string | undefined): Place => ({
      ...link,
      stats: undefined,
      obstacle,
      links: [link],
    });
    if (depth > MAX_LINKS) return stuck('its links form a loop');
    let target: string;
    try {
      target = readlinkSync(this.root.place(link.path));
    } catch (error) {
      this.trail.unsure.add(link.path);
      return stuck(obstacleOf(error).obstacle);
    }
    const absolute = isAbsolute(target);
    const inside = absolute ? this.root.inside(target) : `${dirname(link.path)}${sep}${target}`;
    const reached = this.walk(inside ?? target, depth);
    // The trail has nothing of what lies outside --root.
    if (inside === null && !reached.stats) this.trail.unsure.add(link.path);
    if (inside === null && !reached.stats && existsOnHost(target))
      return stuck('it is a link that leads out of --root');
    return { ...reached, links: [link, ...reached.links] };
  }

  private denial({ stats }: Place, right: number): string | undefined {
    return !this.limitedTo || !stats || allows(stats, this.limitedTo, right) ? undefined : DENIED;
  }
}

/** By the mode bits alone. */
function allows(stats: Stats, { uid, gid, groups = [] }: Ids, right: number): boolean {
  const shift = stats.uid === uid ? 6 : stats.gid === gid || groups.includes(stats.gid) ? 3 : 0;
  return uid === 0 || ((stats.mode >> shift) & right) !== 0;
}

type Obstacle = Pick<Place, 'obstacle' | 'fix'>;

const asObstacle = ({ reason, fix }: ReadFault): Obstacle => ({ obstacle: reason, fix });

/** Empty for errors which mean that nothing can be there. */
function obstacleOf(error: unknown): Obstacle {
  const { code = '' } = error as NodeJS.ErrnoException;
  const nothing = ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'].includes(code);
  return nothing ? {} : asObstacle(readFault(error));
}

function existsOnHost(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    return obstacleOf(error).obstacle !== undefined;
  }
}

/** Joins names to a folder with that folder's own kind of slash. */
export function under(folder: string, ...names: string[]): string {
  const slash = /^[A-Za-z]:\\/.test(folder) ? '\\' : '/';
  return [folder.replace(/[\\/]$/, ''), ...names.flatMap((name) => name.split('/'))].join(slash);
}

export function textOf(files: Files, path: string, maxMiB?: number): string {
  const file = files.read(path, maxMiB);
  return file.state === 'read' ? file.bytes.toString() : '';
}

/** The JSON in a file, or undefined. */
export function jsonOf(files: Files, path: string): unknown {
  try {
    return JSON.parse(textOf(files, path));
  } catch {
    return undefined;
  }
}
