import { statSync, watch, type FSWatcher } from 'node:fs';
import { basename, dirname } from 'node:path';

const DEBOUNCE_MS = 25;

interface Watched {
  /** A folder made again under the same name needs a new watch. */
  identity: string;
  watcher: FSWatcher;
}

/**
 * Notices a change to any of a set of host paths, or to a folder above one. They need not exist.
 * A last name `*` stands for any in its folder.
 */
export class Watcher {
  private readonly watched = new Map<string, Watched>();
  private names = new Map<string, Set<string>>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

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
    let isNew = false;
    for (const [folder, names] of this.names) {
      const added = !this.watched.has(folder) && this.add(folder);
      isNew ||= added || [...names].some((name) => !before.get(folder)?.has(name));
    }
    return isNew;
  }

  close(): void {
    clearTimeout(this.timer);
    this.watch([]);
  }

  private add(folder: string): boolean {
    const identity = identityOf(folder);
    if (identity === null) return false;
    try {
      const watcher = watch(folder, (_, name) => {
        const names = this.names.get(folder);
        if (name === null || names?.has(name) || names?.has('*')) this.changed();
      });
      this.watched.set(folder, { identity, watcher: watcher.on('error', () => this.changed()) });
      return true;
    } catch {
      // Gone since, or the system is out of watches. The daemon's timer covers it.
      return false;
    }
  }

  private changed(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.onChange();
    }, DEBOUNCE_MS);
  }
}

function namesByFolder(paths: Iterable<string>): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const start of paths) {
    for (let path = start; dirname(path) !== path; path = dirname(path)) {
      names.set(dirname(path), (names.get(dirname(path)) ?? new Set<string>()).add(basename(path)));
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
