// Notices changes to files: through the system's watches, or by polling the folders for which it has none left.
import { lstatSync, statSync, watch, type FSWatcher, type Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

const DEBOUNCE_MS = 25;
const POLL_MS = 1000;
/** Each polled path adds this to the pause, so that thousands of them cost about 1% of a core. */
const POLL_MS_PER_PATH = 4;

/** Which of the system's limits was reached. Linux counts both for each account, over all its programs. */
export type Shortage = 'watches' | 'instances';

const SHORTAGES: Record<string, Shortage> = {
  ENOSPC: 'watches',
  ENOMEM: 'watches',
  EMFILE: 'instances',
  ENFILE: 'instances',
};

interface Watched {
  /** A folder made again under the same name needs a new watch. */
  identity: string;
  watcher: FSWatcher;
}

/** The watchers of this process that poll. */
const short = new Set<Watcher>();
let toldOfShortage = false;
let tell: (shortage: Shortage | null) => void = () => undefined;

/** `listener` hears when this process starts to poll, and with null when it has all its watches again. */
export function onWatchShortage(listener: (shortage: Shortage | null) => void): void {
  tell = listener;
}

/**
 * Notices a change to any of a set of host paths, or to a folder above one. They need not exist.
 * A last name `*` stands for any in its folder.
 */
export class Watcher {
  private readonly watched = new Map<string, Watched>();
  /** For each folder without a watch, how each of its names last looked. */
  private readonly polled = new Map<string, Map<string, string>>();
  private names = new Map<string, Set<string>>();
  private shortage: Shortage = 'watches';
  private timer: NodeJS.Timeout | undefined;
  private nextPoll: NodeJS.Timeout | undefined;

  private readonly changes = new Set<string>();

  /** `onChange` gets the paths that changed, as they were given, or folders above them. */
  constructor(private readonly onChange: (paths: string[]) => void) {}

  /**
   * Call it again after each change: folders may have come or gone. It says whether it now watches something
   * new, in which case a change just before the call went unnoticed.
   */
  watch(paths: Iterable<string>): boolean {
    const before = this.names;
    this.names = namesByFolder(paths);
    for (const [folder, { identity, watcher }] of this.watched) {
      if (this.names.has(folder) && identityOf(folder) === identity) continue;
      watcher.close();
      this.watched.delete(folder);
    }
    for (const folder of this.polled.keys()) if (!this.names.has(folder)) this.polled.delete(folder);
    let isNew = false;
    for (const [folder, names] of this.names) {
      const isCovered = this.watched.has(folder) || this.polled.has(folder);
      const outcome = isCovered ? undefined : this.add(folder);
      if (outcome === 'short' || this.polled.has(folder)) this.pollFor(folder, names);
      isNew ||= outcome !== undefined && outcome !== 'gone';
      isNew ||= [...names].some((name) => !before.get(folder)?.has(name));
    }
    this.keepPolling();
    return isNew;
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.nextPoll);
    this.nextPoll = undefined;
    for (const { watcher } of this.watched.values()) watcher.close();
    for (const each of [this.watched, this.polled, this.names]) each.clear();
    // Closing is no recovery, so nobody is told.
    short.delete(this);
  }

  private add(folder: string): 'added' | 'short' | 'gone' {
    const identity = identityOf(folder);
    if (identity === null) return 'gone';
    try {
      const watcher = watch(folder, (_, name) => {
        const names = this.names.get(folder);
        if (name === null || names?.has('*')) this.changed(folder);
        else if (names?.has(name)) this.changed(join(folder, name));
      });
      this.watched.set(folder, { identity, watcher: watcher.on('error', () => this.changed(folder)) });
      return 'added';
    } catch (error) {
      const shortage = SHORTAGES[(error as NodeJS.ErrnoException).code ?? ''];
      // Otherwise it has gone since, or is closed to this process, and polling would show nothing either.
      if (!shortage) return 'gone';
      this.shortage = shortage;
      return 'short';
    }
  }

  /** A name that was polled already keeps its last look, so that a change since then is still noticed. */
  private pollFor(folder: string, names: Set<string>): void {
    const known = this.polled.get(folder);
    const looks = [...names].map((name) => [name, known?.get(name) ?? lookNow(folder, name)] as const);
    this.polled.set(folder, new Map(looks));
  }

  private keepPolling(): void {
    if (this.polled.size > 0) short.add(this);
    else short.delete(this);
    const isShort = short.size > 0;
    if (isShort !== toldOfShortage) tell(isShort ? this.shortage : null);
    toldOfShortage = isShort;
    if (this.polled.size === 0 || this.nextPoll) return;
    const paths = [...this.polled.values()].reduce((sum, looks) => sum + looks.size, 0);
    this.nextPoll = setTimeout(() => void this.poll(), Math.max(POLL_MS, paths * POLL_MS_PER_PATH));
  }

  /** One path at a time and off the main thread, so that a dead mount stalls nothing but this watcher's polling. */
  private async poll(): Promise<void> {
    let mayHaveWatches = true;
    for (const [folder, looks] of this.polled) {
      const differing = await this.lookAgain(folder, looks);
      if (!this.polled.has(folder)) continue;
      for (const name of differing) this.changed(join(folder, name));
      if (!mayHaveWatches) continue;
      mayHaveWatches = this.add(folder) !== 'short';
      if (!mayHaveWatches) continue;
      this.polled.delete(folder);
      // Nothing covered the moment between the last look and the new watch.
      this.changed(folder);
    }
    this.nextPoll = undefined;
    if (this.names.size > 0) this.keepPolling();
  }

  private async lookAgain(folder: string, looks: Map<string, string>): Promise<string[]> {
    const differing: string[] = [];
    for (const [name, before] of looks) {
      const now = lookOf(name, await lstat(pathOf(folder, name)).catch(() => undefined));
      if (now !== before) differing.push(name);
      looks.set(name, now);
    }
    return differing;
  }

  private changed(path: string): void {
    this.changes.add(path);
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const paths = [...this.changes];
      this.changes.clear();
      this.onChange(paths);
    }, DEBOUNCE_MS);
  }
}

function namesByFolder(paths: Iterable<string>): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const start of paths) {
    for (
      let [path, folder] = [start, dirname(start)];
      folder !== path;
      [path, folder] = [folder, dirname(folder)]
    ) {
      const known = names.get(folder);
      names.set(folder, (known ?? new Set<string>()).add(basename(path)));
      // The folders above it are there already.
      if (known) break;
    }
  }
  return names;
}

function identityOf(folder: string): string | null {
  try {
    const stats = statSync(folder);
    return stats.isDirectory() ? `${stats.dev}:${stats.ino}:${stats.birthtimeMs}` : null;
  } catch {
    return null;
  }
}

/** A folder's own times show that a name in it came or went. */
function pathOf(folder: string, name: string): string {
  return name === '*' ? `${folder}/.` : join(folder, name);
}

function lookNow(folder: string, name: string): string {
  try {
    return lookOf(name, lstatSync(pathOf(folder, name)));
  } catch {
    return lookOf(name, undefined);
  }
}

/** What a watch would notice. Of a folder on the way that is not its times, which any file in it moves. */
function lookOf(name: string, stats: Stats | undefined): string {
  if (!stats) return 'absent';
  const content = stats.isDirectory() && name !== '*' ? [] : [stats.size, stats.mtimeMs, stats.ctimeMs];
  return [stats.dev, stats.ino, stats.mode, stats.uid, stats.gid, ...content].join(':');
}
