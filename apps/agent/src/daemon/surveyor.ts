import { setTimeout as delay } from 'node:timers/promises';
import type { DeviceState } from '../enforce/reconcile.js';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { assess } from '../report/assess.js';
import { writeReport } from '../report/write.js';
import { scan } from '../scan/scan.js';

/** A running client rewrites ~/.claude.json often, and a user could do so without end. */
const LEAST_GAP_MS = 500;
/** Of the system's inotify watches, which every program shares. */
const MAX_WATCHED = 12_000;

/** Scans the device, queues a report if one is due, and watches the files that the scan read. */
export class Surveyor {
  private readonly watcher: Watcher;
  private lastStart = -Infinity;

  constructor(
    private readonly root: Root,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {
    this.watcher = new Watcher(onChange);
  }

  async survey(current: () => DeviceState | null): Promise<void> {
    const { root, signal } = this;
    await delay(Math.max(this.lastStart + LEAST_GAP_MS - performance.now(), 0), undefined, { signal });
    this.lastStart = performance.now();
    const state = current();
    if (!state) return;
    // On Windows a watched folder is held open, and its owner could not rename those above it.
    const watch = process.platform !== 'win32';
    const result = await scan(root, state.trust, { watch, signal });
    // A scan that was cut short says nothing of the device.
    if (signal.aborted) return;
    const paths = fairShare([result.device, ...result.accounts].map(({ watched }) => watched));
    if (this.watcher.watch(paths.map((path) => root.place(path)))) this.onChange();
    await writeReport(root, state, assess(root, state.trust, result), { always: false });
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
