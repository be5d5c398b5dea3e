import type { Labels } from '@lockstep/model';
import { States, unverified, type Monitoring } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** A revision that devices compare their users' settings with, and do not install. */
@Entity('monitors')
export class MonitorRow {
  @PrimaryColumn('text') name!: string;
  @Column('integer') revision!: number;
  @Column('text') digest!: string;
  @Column('text', { nullable: true }) extends!: string | null;
  @Column('json') match!: Labels;
  @Column('bigint') priority!: number;
  @Column('text') author!: string;
  @Column('timestamptz', { name: 'published_at' }) publishedAt!: Date;
  /** The row names the revision in force, and its devices compare with the policy that they would get without it. */
  @Column('boolean', { default: false }) deletion!: boolean;
}

const COLUMNS =
  'name, revision, digest, extends, match, priority, author, published_at AS "publishedAt", deletion';

@Injectable()
export class MonitorRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<MonitorRow[]> {
    return this.database.manager.query(`SELECT ${COLUMNS} FROM monitors ORDER BY name`);
  }

  async find(name: string): Promise<MonitorRow | undefined> {
    const sql = `SELECT ${COLUMNS} FROM monitors WHERE name = $1`;
    return (await this.database.manager.query<MonitorRow[]>(sql, [name]))[0];
  }

  /** What the newest report of each of these devices says of a monitored revision. It was verified when it arrived. */
  async newestResults(deviceIds: string[]): Promise<{ id: string; hostname: string; data: Monitoring }[]> {
    const { manager } = this.database;
    const rows = await manager.query<{ id: string; hostname: string; signed: string }[]>(
      `SELECT id, hostname, signed FROM devices JOIN reports ON device_id = id AND counter = report_counter
       WHERE id = ANY($1) ORDER BY position`,
      [deviceIds],
    );
    const reports = rows.map(({ signed, ...device }) => ({ device, report: unverified(signed) }));
    const texts = await manager.query<{ state: string }[]>(
      `SELECT state FROM report_states JOIN unnest($1::uuid[], $2::text[]) asked (device_id, hash) USING (device_id, hash)
       WHERE device_id = ANY($1)`,
      [rows.map(({ id }) => id), reports.map(({ report }) => report.states.monitoring ?? '')],
    );
    const states = new States(texts.map(({ state }) => state));
    return reports.flatMap(({ device, report }) => {
      const part = states.partOf(report, 'monitoring');
      return part.ok && part.value.monitoring ? [{ ...device, data: part.value.monitoring }] : [];
    });
  }

  async put(monitor: MonitorRow): Promise<void> {
    await this.database.manager.upsert(MonitorRow, monitor, ['name']);
  }

  async remove(name: string): Promise<void> {
    await this.database.manager.delete(MonitorRow, { name });
  }
}
