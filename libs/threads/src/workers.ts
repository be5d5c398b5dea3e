import { discover } from './discovery.js';
import { Lookups, type Surroundings } from './lookups.js';
import { settleThreads, type SettleTerms } from './settlement.js';
import type { ThreadBook } from './thread.js';
import type { Sweep, SweepSpan } from './sweep.js';

export const SWEEP_EVERY_MS = 60_000;

export interface WorkerParts {
  book: ThreadBook;
  around: Surroundings;
  terms(): Promise<SettleTerms>;
  /** Hears of each sweep that ends. */
  onSweep?(span: SweepSpan): void;
}

/** Discovery and settlement, over shared caches. Sweeps may overlap: the threads' versions keep that safe. */
export class Workers {
  private readonly lookups: Lookups;

  constructor(private readonly parts: WorkerParts) {
    this.lookups = new Lookups(parts.around);
  }

  async discover(sweep: Sweep): Promise<SweepSpan> {
    return this.heard(await discover(this.parts.book, this.lookups, sweep));
  }

  async settle(sweep: Sweep): Promise<SweepSpan> {
    return this.heard(await settleThreads(this.parts.book, this.lookups, await this.parts.terms(), sweep));
  }

  /** Both in turn. What discovery has just read needs no second reading, unless it would settle a thread. */
  async sweep(sweep: Sweep): Promise<SweepSpan[]> {
    return [await this.discover(sweep), await this.settle({ ...sweep, fresh: false })];
  }

  /** Sweeps now, and then a minute after each sweep. The function that it returns stops that. */
  start(onError: (error: unknown) => void): () => Promise<void> {
    let [stopped, running] = [false, Promise.resolve()];
    let timer: NodeJS.Timeout | undefined;
    const round = (trigger: string): void => {
      running = this.sweep({ trigger })
        .catch(onError)
        .then(() => {
          if (!stopped) timer = setTimeout(() => round('periodic'), SWEEP_EVERY_MS);
        });
    };
    round('start');
    return () => {
      stopped = true;
      clearTimeout(timer);
      return running;
    };
  }

  private heard(span: SweepSpan): SweepSpan {
    this.parts.onSweep?.(span);
    return span;
  }
}
