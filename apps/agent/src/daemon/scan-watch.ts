import { setTimeout as delay } from 'node:timers/promises';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { ListChecker } from '../scan/list-checker.js';
import type { ListJob, ReuseMode } from '../scan/messages.js';
import type { Scan } from '../scan/scan.js';
import { freeMemoryWhenQuiet } from './idle.js';
import { SerialTask } from './pacing.js';

/** A user could change their files without end. */
const LEAST_GAP_MS = 500;
/** Between checks of a list, and for a client that writes one in place to finish. */
const CHECK_GAP_MS = 150;
/** Of the system's inotify watches, which every program shares. */
const MAX_WATCHED = 12_000;

/** Watches the files that the last scan read, and asks for a scan when one changes in a way that can matter. */
export class ScanWatch {
  private readonly watcher = new Watcher((paths) => this.notice(paths));
  private readonly checker = new ListChecker(freeMemoryWhenQuiet);
  private readonly checking = new SerialTask(
    () => this.checkLists(),
    () => this.onChange(),
  );
  /** The accounts' lists of projects by host path, each with the digest of what the last scan took from it. */
  private lists = new Map<string, { job: ListJob; digest: string }>();
  private readonly unchecked = new Set<string>();
  /** Since the last scan began, which may have read them before or after. */
  private readonly rewritten = new Set<string>();
  private lastStart = -Infinity;
  private reuse: ReuseMode = 'renew';

  constructor(
    private readonly root: Root,
    private readonly onChange: () => void,
  ) {}

  /** Has the next scan read every file, changed or not. */
  renew(): void {
    this.reuse = 'renew';
  }

  /** Resolves when the next scan may start, with what it may reuse. */
  async nextTurn(signal: AbortSignal): Promise<ReuseMode> {
    await delay(Math.max(this.lastStart + LEAST_GAP_MS - performance.now(), 0), undefined, { signal });
    this.lastStart = performance.now();
    this.rewritten.clear();
    this.unchecked.clear();
    const { reuse } = this;
    this.reuse = 'unchanged';
    return reuse;
  }

  /** A file that is newly watched may have changed since the scan read it, so that counts as a change. */
  follow({ device, accounts, deadMounts }: Scan): void {
    const { root } = this;
    const paths = fairShare([device, ...accounts].map(({ watched }) => watched)).map((path) =>
      root.place(path),
    );
    const lists = accounts.flatMap(({ account: { name, uid, gid, home, origin }, lists: own = [] }) =>
      own.map(({ file, path, digest }) => {
        const account = { name, uid, gid, home, origin };
        const job = { kind: 'list', root: root.flag, account, file, deadMounts } as const;
        return [root.place(path), { job, digest }] as const;
      }),
    );
    // A list that another account reads too is watched as any other file is.
    const seen = new Set(paths);
    const shared = new Set(lists.map(([path]) => path).filter((path) => seen.size === seen.add(path).size));
    this.lists = new Map(lists.filter(([path]) => !shared.has(path)));
    if (this.watcher.watch(seen)) this.onChange();
    else if (this.rewritten.size > 0) this.notice([...this.rewritten]);
  }

  close(): void {
    this.watcher.close();
    this.lists.clear();
    this.unchecked.clear();
    this.checker.close();
  }

  private notice(paths: readonly string[]): void {
    if (!paths.every((path) => this.lists.has(path))) return this.onChange();
    for (const path of paths) for (const set of [this.unchecked, this.rewritten]) set.add(path);
    this.checking.request();
  }

  private async checkLists(): Promise<void> {
    const paths = [...this.unchecked];
    this.unchecked.clear();
    for (const path of paths) {
      let isSame = await this.isAsScanned(path);
      if (isSame === null) isSame = await delay(CHECK_GAP_MS).then(() => this.isAsScanned(path));
      // That scan looks at the other lists too.
      if (!isSame) return this.onChange();
    }
    await delay(CHECK_GAP_MS);
  }

  /** Null if the list is not whole just now. */
  private async isAsScanned(path: string): Promise<boolean | null> {
    const list = this.lists.get(path);
    if (!list) return false;
    const digest = await this.checker.digestOf(list.job);
    return digest === null ? null : digest === this.lists.get(path)?.digest;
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
