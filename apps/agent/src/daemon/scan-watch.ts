import { setTimeout as delay } from 'node:timers/promises';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import type { Scan } from '../scan/scan.js';

/** A running client rewrites ~/.claude.json often, and a user could do so without end. */
const LEAST_GAP_MS = 500;
/** Of the system's inotify watches, which every program shares. */
const MAX_WATCHED = 12_000;

/** Watches the files that the last scan read, and spaces out the scans that their changes call for. */
export class ScanWatch {
  private readonly watcher: Watcher;
  private lastStart = -Infinity;

  constructor(
    private readonly root: Root,
    private readonly onChange: () => void,
  ) {
    this.watcher = new Watcher(onChange);
  }

  /** Resolves when the next scan may start. */
  async nextTurn(signal: AbortSignal): Promise<void> {
    await delay(Math.max(this.lastStart + LEAST_GAP_MS - performance.now(), 0), undefined, { signal });
    this.lastStart = performance.now();
  }

  /** A file that is newly watched may have changed since the scan read it, so that counts as a change. */
  follow({ device, accounts }: Scan): void {
    const paths = fairShare([device, ...accounts].map(({ watched }) => watched));
    if (this.watcher.watch(paths.map((path) => this.root.place(path)))) this.onChange();
  }

  close(): void {
    this.watcher.close();
  }
}

/** Takes from each list in turn, so that one account's many projects crowd out nobody's settings. */
function fairShare(lists: readonly string[][]): string[] {
  const ranked = lists.flatMap((paths) => paths.map((path, rank) => ({ path, rank })));
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_WATCHED)
    .map(({ path }) => path);
}
