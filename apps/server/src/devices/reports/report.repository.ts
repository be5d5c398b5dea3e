// Signed reports and the states that they name. Both are opaque text here, and come back exactly as they were given.
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';
import { ReportArchive } from '../../archive/index.js';
import { Database } from '../../platform/index.js';
import type { Arrival } from '../records/device.entity.js';

/** A report as it arrives. The folder `archive` later packs it, so only a recent one is sure to be here. */
@Entity('reports')
export class ReportRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'reports_device' })
  deviceId!: string;
  @PrimaryColumn('bigint') counter!: number;
  /** By the device's clock. */
  @Column('timestamptz', { name: 'made_at' }) madeAt!: Date;
  @Index('reports_received')
  @Column('timestamptz', { name: 'received_at' })
  receivedAt!: Date;
  /** The compact JWS, as received. */
  @Column('text') signed!: string;
}

interface StateKey {
  deviceId: string;
  hash: string;
}

export interface NewState extends StateKey {
  state: string;
}

export type StoredReport = Pick<ReportRow, 'counter' | 'receivedAt' | 'signed'>;

@Injectable()
export class ReportRepository {
  constructor(
    private readonly database: Database,
    private readonly archive: ReportArchive,
  ) {}

  add(arrivals: readonly Arrival[], receivedAt: Date): Promise<void> {
    const rows = arrivals.flatMap(({ device, reports, signed }) =>
      reports.map(({ counter, madeAt }, index) => ({
        deviceId: device.id,
        counter,
        madeAt: new Date(madeAt),
        receivedAt,
        signed: signed[index] as string,
      })),
    );
    return this.database.insertAll(ReportRow, rows);
  }

  /**
   * In the transaction that adds the reports which name them, and which holds their devices' rows. Pruning takes
   * those rows too, so a state that the transaction found stays. One that is stored already is ignored.
   */
  async addStates(states: readonly NewState[]): Promise<void> {
    if (states.length === 0) return;
    await this.database.manager.query(
      `INSERT INTO report_states (device_id, hash, state) SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[])
       ON CONFLICT DO NOTHING`,
      [...columnsOf(states), states.map(({ state }) => state)],
    );
  }

  async firstAfter(deviceId: string, counter: number): Promise<StoredReport | null> {
    for await (const [, report] of this.archive.find([{ deviceId, first: counter + 1 }]))
      return { ...report, receivedAt: new Date(report.receivedMs) };
    return null;
  }

  /** The text of those that are stored, by device and then by hash. */
  async states(keys: readonly StateKey[]): Promise<Map<string, Map<string, string>>> {
    const found = new Map<string, Map<string, string>>();
    if (keys.length === 0) return found;
    // The LIMIT keeps the planner to the key's index, where a join may read the whole table.
    const rows = await this.database.manager.query<NewState[]>(
      `SELECT asked.id AS "deviceId", asked.hash, state FROM unnest($1::uuid[], $2::text[]) asked (id, hash),
         LATERAL (SELECT state FROM report_states WHERE device_id = asked.id AND hash = asked.hash LIMIT 1) own`,
      columnsOf(keys),
    );
    for (const { deviceId, hash, state } of rows)
      found.set(deviceId, (found.get(deviceId) ?? new Map<string, string>()).set(hash, state));
    return found;
  }
}

function columnsOf(keys: readonly StateKey[]): string[][] {
  return [keys.map(({ deviceId }) => deviceId), keys.map(({ hash }) => hash)];
}
