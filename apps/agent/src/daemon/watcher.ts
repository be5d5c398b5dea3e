import { statSync, watch, type FSWatcher } from 'node:fs';
import { basename, dirname } from 'node:path';

const SETTLE_MS = 25;

interface Watched {
  /** A folder made again under the same name needs a new watch. */
  identity: string;
  watcher: FSWatcher;
}

/** Notices a change to any of a set of host paths, or to a folder above one. They need not exist. */
export class Watcher {
  private readonly watched = new Map<string, Watched>();
  private names = new Map<string, Set<string>>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

  /** Call it again after each change, before reading: folders may have come or gone. */
  watch(paths: Iterable<string>): void {
    this.names = namesByFolder(paths);
    for (const [folder, { identity, watcher }] of this.watched) {
      if (this.names.has(folder) && identityOf(folder) === identity) continue;
      watcher.close();
      this.watched.delete(folder);
    }
    for (const folder of this.names.keys()) if (!this.watched.has(folder)) this.add(folder);
  }

  close(): void {
    clearTimeout(this.timer);
    this.watch([]);
  }

  private add(folder: string): void {
    const identity = identityOf(folder);
    if (identity === null) return;
    try {
      const watcher = watch(folder, (_, name) => {
        if (name === null || this.names.get(folder)?.has(name)) this.changed();
      });
      this.watched.set(folder, { identity, watcher: watcher.on('error', () => this.changed()) });
    } catch {
      // Gone since, or the system is out of watches. The daemon's timer covers it.
    }
  }

  private changed(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.onChange();
    }, SETTLE_MS);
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
