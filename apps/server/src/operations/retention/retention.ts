import { Injectable } from '@nestjs/common';
import { Log, reasonOf, Recurring, ServerConfig } from '../../platform/index.js';
import { RetentionRepository } from './retention.repository.js';

const PRUNE_EVERY_MS = 6 * 3_600_000;

/** Midnight UTC, `months` before `now`. A day that the month lacks becomes its last, which keeps more. */
export function boundaryOf(now: Date, months: number): Date {
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth() - months];
  return new Date(Math.min(Date.UTC(year, month, now.getUTCDate()), Date.UTC(year, month + 1, 0)));
}

/** Prunes old reports and history, at the start and then on a timer. */
@Injectable()
export class Retention {
  private readonly prunings = new Recurring((stopping) => this.prune(stopping));

  constructor(
    private readonly config: ServerConfig,
    private readonly records: RetentionRepository,
    private readonly log: Log,
  ) {}

  get months(): number {
    return this.config.retentionMonths;
  }

  /** The time from which the history is whole. */
  async keptFrom(): Promise<number> {
    return Math.max(boundaryOf(new Date(), this.months).getTime(), await this.records.prunedBefore());
  }

  onApplicationBootstrap(): void {
    this.prunings.startAfter(0);
  }

  onApplicationShutdown(): Promise<void> {
    return this.prunings.stop();
  }

  private async prune(stopping: AbortSignal): Promise<number> {
    const boundary = boundaryOf(new Date(), this.months);
    try {
      let rows = 0;
      for await (const count of this.records.prune(boundary)) {
        rows += count;
        if (stopping.aborted) break;
      }
      if (rows > 0) this.log.info({ rows, before: boundary.toISOString() }, 'pruned old history');
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot prune old history; trying again later');
    }
    return PRUNE_EVERY_MS;
  }
}
