import { isOpen, type SweepSpan, type Workers } from '@lockstep/threads';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { STATE } from '../state/files.js';
import { readThreads, THREADS_FILE } from '../state/threads.js';
import { EXCEPTION_HOOKS } from '../threads/exception-hooks.js';
import { workersFor } from '../threads/workers.js';
import { log } from './log.js';
import { SerialTask } from './pacing.js';

/** The daemon's side of threads: the sweeps by the clock, and those that a change or a merge calls for. */
export class ThreadWatch {
  private readonly stopping = new AbortController();
  private readonly watcher = new Watcher(() => this.followUp.request());
  private readonly workers: Workers;
  private readonly followUp: SerialTask;
  private readonly afterMerge: SerialTask;
  private readonly stopSweeps: () => Promise<void>;
  private settings: string | undefined;
  private checkouts = '';
  private warned = new Set<string>();
  /** Each thread's version at its last unscheduled lookup, so that a failing lookup is not repeated without end. */
  private tried = new Map<string, number>();

  constructor(
    private readonly root: Root,
    onError: (error: unknown) => void,
    /** For the scan, which covers threads' checkouts. */
    private readonly onNewCheckouts: () => void,
  ) {
    this.workers = workersFor(root, this.stopping.signal, (span) => this.record(span));
    this.followUp = new SerialTask(() => this.followChanges(), onError);
    this.afterMerge = new SerialTask(() => this.workers.sweep({ trigger: 'merge', fresh: true }), onError);
    this.stopSweeps = this.workers.start(onError);
    this.followUp.request();
  }

  mergeAnnounced(): void {
    this.afterMerge.request();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.watcher.close();
    await Promise.all([this.stopSweeps(), this.followUp.idle(), this.afterMerge.idle()]);
  }

  private async followChanges(): Promise<void> {
    if (this.stopping.signal.aborted) return;
    this.watcher.watch([THREADS_FILE, STATE.privateTrust].map((path) => this.root.entry(path)));
    const settings = JSON.stringify(await EXCEPTION_HOOKS.settlePolicy(this.root));
    const settingsChanged = settings !== (this.settings ?? settings);
    this.settings = settings;
    if (settingsChanged) await this.workers.settle({ trigger: 'settings' });

    const open = readThreads(this.root).filter(isOpen);
    const checkouts = [...new Set(open.map(({ owner, checkout }) => `${owner.uid} ${checkout}`))].join();
    if (checkouts !== this.checkouts) this.onNewCheckouts();
    this.checkouts = checkouts;

    const due = open.filter(({ lookupDue }) => lookupDue !== null);
    const ids = new Set(due.flatMap(({ id, version }) => (this.tried.get(id) === version ? [] : id)));
    this.tried = new Map(due.map(({ id, version }) => [id, version]));
    if (ids.size > 0) await this.workers.sweep({ trigger: 'change', only: ({ id }) => ids.has(id) });
  }

  /** A fault that lasts is logged once, not each minute. */
  private record(span: SweepSpan): void {
    if (this.stopping.signal.aborted) return;
    for (const warning of span.warnings) if (!this.warned.has(warning)) log('warn', span.name, warning);
    const startsAfresh = span.name === 'discovery' && span.trigger === 'periodic';
    this.warned = new Set([...(startsAfresh ? [] : this.warned), ...span.warnings]);
    if (process.env.LOCKSTEP_TRACE)
      process.stderr.write(`${JSON.stringify({ level: 'debug', event: 'span', span })}\n`);
  }
}
