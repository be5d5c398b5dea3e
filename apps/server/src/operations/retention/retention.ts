import { SILENCE_MS, type JsonObject } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { ActivityDays, ActivityStore, DAY_MS } from '../../activity/index.js';
import { ReportArchive, ReportPacker } from '../../archive/index.js';
import { AuditRepository, SYSTEM } from '../../audit/index.js';
import { Clock, Database, Log, reasonOf, Recurring, ServerConfig } from '../../platform/index.js';
import { RetentionRepository, type Pruned } from './retention.repository.js';

const PRUNE_EVERY_MS = 6 * 3_600_000;
const PACK_EVERY_MS = 3_600_000;
const DOUBT_PAUSE_MS = 1000;

/** Midnight UTC, `months` before `now`. A day that the month lacks becomes its last, which keeps more. */
export function boundaryOf(now: Date, months: number): Date {
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth() - months];
  return new Date(Math.min(Date.UTC(year, month, now.getUTCDate()), Date.UTC(year, month + 1, 0)));
}

/**
 * Prunes old reports, history and activity, and packs the reports that stay. Each runs at the start and then on a timer,
 * but never by a clock that is in doubt.
 */
@Injectable()
export class Retention {
  private readonly prunings = new Recurring((stopping) => this.tick(stopping));
  private readonly packings = new Recurring((stopping) => this.pack(stopping));
  private hasPruned = false;

  constructor(
    private readonly config: ServerConfig,
    private readonly clock: Clock,
    private readonly database: Database,
    private readonly audit: AuditRepository,
    private readonly records: RetentionRepository,
    private readonly archive: ReportArchive,
    private readonly packer: ReportPacker,
    private readonly activity: ActivityStore,
    private readonly activityDays: ActivityDays,
    private readonly log: Log,
  ) {}

  get months(): number {
    return this.config.retentionMonths;
  }

  /** The time from which the history is whole. */
  async keptFrom(): Promise<number> {
    const boundary = boundaryOf(this.clock.bounds().earliest, this.months);
    return Math.max(boundary.getTime(), await this.records.prunedBefore());
  }

  onApplicationBootstrap(): void {
    this.prunings.startAfter(0);
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([this.prunings.stop(), this.packings.stop()]);
  }

  private async tick(stopping: AbortSignal): Promise<number> {
    if (this.clock.inDoubt()) return DOUBT_PAUSE_MS;
    const now = this.clock.bounds().earliest;
    try {
      await this.mendMark(now);
      const [boundary, day] = [boundaryOf(now, this.months), this.activityDays.oldest()];
      const history = { keptFrom: boundary.toISOString(), months: this.months };
      await this.prune('history', history, this.records.prune(boundary), stopping);
      const activity = { keptFrom: new Date(day * DAY_MS).toISOString(), days: this.activityDays.retention };
      await this.prune('activity', activity, this.activity.prune(day), stopping);
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot prune old history; trying again later');
    }
    // Only now, so that a server which was off does not pack what it is about to delete.
    if (!this.hasPruned) this.packings.startAfter(0);
    this.hasPruned = true;
    return PRUNE_EVERY_MS;
  }

  private async pack(stopping: AbortSignal): Promise<number> {
    if (this.clock.inDoubt()) return DOUBT_PAUSE_MS;
    const onFault = (device: string, error: unknown): void => {
      this.log.warn(
        { device, reason: reasonOf(error) },
        "cannot pack a device's reports; they stay as they are",
      );
    };
    let reports = 0;
    try {
      for await (const count of this.packer.packAll(Date.now(), onFault)) {
        reports += count;
        if (stopping.aborted) break;
      }
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot pack old reports; trying again later');
    }
    if (reports > 0) this.log.info({ reports }, 'packed old reports');
    return PACK_EVERY_MS;
  }

  /**
   * A pruning by a clock that was far ahead deleted every report, and left a mark under which all later ones count as
   * pruned too. The history is whole again from the first of those.
   */
  private async mendMark(now: Date): Promise<void> {
    const mark = await this.records.prunedBefore();
    if (mark <= boundaryOf(now, this.months).getTime()) return;
    const wholeFrom = Math.min((await this.archive.oldestArrival()) ?? Infinity, now.getTime());
    // A right pruning keeps the reports that still vouch for the time at its mark.
    if (mark <= now.getTime() && wholeFrom >= mark - SILENCE_MS) return;
    const [before, after] = [new Date(mark), new Date(wholeFrom)];
    await this.database.transaction(async () => {
      if (await this.records.lowerMark(after))
        await this.record('retention.mended', { before: before.toISOString(), after: after.toISOString() });
    });
  }

  private async prune(
    subject: 'history' | 'activity',
    kept: { keptFrom: string },
    batches: AsyncIterable<Pruned>,
    stopping: AbortSignal,
  ): Promise<void> {
    const deleted: Record<string, number> = {};
    try {
      for await (const batch of batches) {
        for (const [table, count] of Object.entries(batch))
          if (count > 0) deleted[table] = (deleted[table] ?? 0) + count;
        if (stopping.aborted) break;
      }
    } finally {
      // Also after a failure, since the batches before it are gone.
      const rows = Object.values(deleted).reduce((sum, count) => sum + count, 0);
      if (rows > 0) {
        await this.record('retention.pruned', { ...kept, deleted }, subject);
        this.log.info({ rows, before: kept.keptFrom }, `pruned old ${subject}`);
      }
    }
  }

  private record(action: string, details: JsonObject, subject = 'history'): Promise<void> {
    return this.audit.record({ actor: SYSTEM, action, subject, details });
  }
}
