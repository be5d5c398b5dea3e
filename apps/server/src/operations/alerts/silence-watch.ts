import { SILENCE_MS } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { AuditRepository } from '../../audit/index.js';
import { DeviceAlerts } from '../../devices/index.js';
import { Clock, Database, Log, reasonOf, Recurring } from '../../platform/index.js';
import { NoticeRepository } from './slack/notice.repository.js';

const GLANCE_EVERY_MS = 1000;
const CHECK_EVERY_MS = 60_000;
/** Devices report hourly and are silent after two hours, so a shorter gap makes none look silent. */
const OUTAGE_MS = 15 * 60_000;

/** One row, made when a server first has a destination. */
@Entity('silence_watch')
export class SilenceWatchRow {
  @PrimaryColumn('integer') id!: number;
  /** A device that was silent by then is old news. */
  @Column('timestamptz', { name: 'began_at' }) beganAt!: Date;
  /** Since when some replica has been running, with no outage. */
  @Column('timestamptz', { name: 'up_since' }) upSince!: Date;
  @Column('timestamptz', { name: 'seen_at' }) seenAt!: Date;
}

@Injectable()
export class SilenceWatchRepository {
  constructor(private readonly database: Database) {}

  /** Holds the row until the transaction ends. */
  async take(now: Date): Promise<SilenceWatchRow> {
    const { manager } = this.database;
    await manager.query('INSERT INTO silence_watch VALUES (1, $1, $1, $1) ON CONFLICT DO NOTHING', [now]);
    return manager.findOneOrFail(SilenceWatchRow, { where: { id: 1 }, lock: { mode: 'pessimistic_write' } });
  }

  async put(row: SilenceWatchRow): Promise<void> {
    await this.database.manager.update(SilenceWatchRow, { id: 1 }, row);
  }
}

/** Looks for silent devices, but blames none for a time in which the server could not have heard it. */
@Injectable()
export class SilenceWatch {
  private readonly glances = new Recurring((stopping) => this.glance(stopping));
  private checkedMs = 0;

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly records: SilenceWatchRepository,
    private readonly audit: AuditRepository,
    private readonly alerts: DeviceAlerts,
    private readonly notices: NoticeRepository,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    if (this.alerts.isOn) this.glances.startAfter(0);
  }

  onApplicationShutdown(): Promise<void> {
    return this.glances.stop();
  }

  /** Notes that the server is up, and accounts for an outage that has just ended. */
  notePresence(): Promise<SilenceWatchRow> {
    return this.database.transaction(async () => {
      const row = await this.records.take(new Date());
      const now = new Date();
      // It is negative after the clock was put back, which then undoes what its jump ahead postponed.
      const gapMs = Number(now) - Number(row.seenAt);
      if (Math.abs(gapMs) > OUTAGE_MS) {
        row.upSince = now;
        await this.notices.postponeSilences(gapMs);
      }
      if (row.beganAt > now) row.beganAt = now;
      row.seenAt = now;
      await this.records.put(row);
      return row;
    });
  }

  private async glance(stopping: AbortSignal): Promise<number> {
    if (Math.abs(Date.now() - this.checkedMs) < CHECK_EVERY_MS) return GLANCE_EVERY_MS;
    this.checkedMs = Date.now();
    try {
      await this.check(stopping);
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot look for silent devices; trying again later');
    }
    return GLANCE_EVERY_MS;
  }

  private async check(stopping: AbortSignal): Promise<void> {
    // Read first, so that a machine which sleeps from here on does not judge by the time at which it wakes.
    const now = Date.now();
    const { beganAt, upSince } = await this.notePresence();
    if (this.clock.inDoubt() || now - Number(upSince) < SILENCE_MS) return;
    // A restore loses reports, however short the outage was.
    const [restore] = await this.audit.after(
      0,
      1,
      { subject: 'database', action: 'database.restored' },
      'newest',
    );
    if (restore && now - Date.parse(restore.at) < SILENCE_MS) return;
    const heardAfter = new Date(Number(beganAt) - SILENCE_MS);
    while (!stopping.aborted && (await this.alerts.noticeSilence(heardAfter, now)));
  }
}
