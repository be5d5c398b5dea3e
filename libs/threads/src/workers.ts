import { discover } from './discovery.js';
import { Lookups, type LookupSources } from './lookups.js';
import { settleThreads, type SettleTerms } from './settlement.js';
import type { ThreadStore } from './thread.js';
import type { Sweep, SweepSpan } from './sweep.js';

export const SWEEP_EVERY_MS = 60_000;

export interface WorkerParts {
  store: ThreadStore;
  sources: LookupSources;
  terms(): Promise<SettleTerms>;
  /** Called after each sweep. */
  onSweep?(span: SweepSpan): void;
}

/** Discovery and settlement, over shared caches. Sweeps may overlap: the threads' versions keep that safe. */
export class Workers {
  private readonly lookups: Lookups;

  constructor(private readonly parts: WorkerParts) {
    this.lookups = new Lookups(parts.sources);
  }

  async discover(sweep: Sweep): Promise<SweepSpan> {
    return this.announce(await discover(this.parts.store, this.lookups, sweep));
  }

  async settle(sweep: Sweep): Promise<SweepSpan> {
    return this.announce(
      await settleThreads(this.parts.store, this.lookups, await this.parts.terms(), sweep),
    );
  }

  /** Both in turn. What discovery has just read needs no second reading, unless it would settle a thread. */
  async sweep(sweep: Sweep): Promise<SweepSpan[]> {
    return [await this.discover(sweep), await this.settle({ ...sweep, fresh: false })];
  }

  /** Sweeps now, and then a minute after each sweep. The function that it returns stops that. */
  start(onError: (error: unknown) => void): () => Promise<void> {
    let [stopped, running] = [false, Promise.resolve()];
    let timer: NodeJS.Timeout | undefined;
    const sweepThenWait = (trigger: string): void => {
      running = this.sweep({ trigger })
        .catch(onError)
        .then(() => {
          if (!stopped) timer = setTimeout(() => sweepThenWait('periodic'), SWEEP_EVERY_MS);
        });
    };
    sweepThenWait('start');
    return () => {
      stopped = true;
      clearTimeout(timer);
      return running;
    };
  }

  private announce(span: SweepSpan): SweepSpan {
    this.parts.onSweep?.(span);
    return span;
  }
}
