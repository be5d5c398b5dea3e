import { randomUUID } from 'node:crypto';
import type { AlertType, DeviceAlert } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Column, Entity, Generated, LessThan, LessThanOrEqual, MoreThan, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** Alerts on their way to the destinations. They are no part of the audit trail, and are deleted once delivered. */
@Entity('alerts')
export class AlertRow {
  @PrimaryColumn('bigint') @Generated('increment') id!: number;
  /** What a receiver knows it by. Ids are used again after a restore. */
  @Column('uuid') key!: string;
  @Column('text') type!: AlertType;
  /** When it happened, which for a queued report is before it was raised. */
  @Column('timestamptz') at!: Date;
  @Column('timestamptz', { name: 'raised_at' }) raisedAt!: Date;
  @Column('json') data!: DeviceAlert;
}

export type NewAlert = Pick<AlertRow, 'type' | 'at' | 'data'>;

@Injectable()
export class AlertRepository {
  constructor(private readonly database: Database) {}

  /**
   * Call it last in the transaction that holds the devices' rows. The lock makes alerts visible in the order of their
   * ids, so that no cursor passes over one.
   */
  async add(alerts: readonly NewAlert[]): Promise<void> {
    if (alerts.length === 0) return;
    const raisedAt = new Date();
    const rows = alerts.map((alert) => ({ ...alert, key: randomUUID(), raisedAt }));
    await this.database.lock('alerts');
    await this.database.insertAll<Omit<AlertRow, 'id'>>(AlertRow, rows);
  }

  async after(id: number, take: number): Promise<AlertRow[]> {
    const rows = await this.database.manager.find(AlertRow, {
      where: { id: MoreThan(id) },
      order: { id: 'ASC' },
      take,
    });
    return rows.map((row) => Object.assign(row, { id: Number(row.id) }));
  }

  countAfter(id: number): Promise<number> {
    return this.database.manager.countBy(AlertRow, { id: MoreThan(id) });
  }

  async prune(lastId: number, raisedBefore: Date): Promise<void> {
    await this.database.manager.delete(AlertRow, {
      id: LessThanOrEqual(lastId),
      raisedAt: LessThan(raisedBefore),
    });
  }

  /**
   * Devices with no alert for it whose last report counts from after `heardAfter`, and arrived by `heardBy`. One that
   * is part of the way through a queue of old reports is not among them.
   */
  async newlySilent(heardAfter: Date, heardBy: Date, take: number): Promise<string[]> {
    const rows = await this.database.manager.query<{ id: string }[]>(
      `SELECT id FROM devices
       WHERE reported_at > $1 AND reported_at <= $2 AND revoked_at IS NULL AND cloned_at IS NULL AND NOT ephemeral
         AND (alert_state ->> 'silent') IS DISTINCT FROM 'true'
         AND NOT EXISTS (SELECT FROM reports WHERE device_id = id AND counter = report_counter AND received_at > $2)
       ORDER BY reported_at LIMIT $3`,
      [heardAfter, heardBy, take],
    );
    return rows.map(({ id }) => id);
  }
}
