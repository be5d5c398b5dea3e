import { isDeepStrictEqual } from 'node:util';
import type { RuntimeProof } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';
import type { Arrival } from '../records/device.entity.js';
import { timeOf } from '../reports/report-summary.js';

/** A device's proofs, from the first report that gave them until its next row. */
@Entity('device_proofs')
export class DeviceProofRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_proofs_device' })
  deviceId!: string;
  /** That report's. */
  @PrimaryColumn('bigint') counter!: number;
  @Column('timestamptz', { name: 'reported_at' }) reportedAt!: Date;
  @Column('json') proofs!: RuntimeProof[];
}

/** Kept apart from the observations, which a daily proof would otherwise cut into days. */
@Injectable()
export class DeviceProofRepository {
  constructor(private readonly database: Database) {}

  record(arrivals: readonly Arrival[], receivedAt: Date): Promise<void> {
    const rows = arrivals.flatMap(({ device, reports }) =>
      reports
        .filter(
          ({ proofs }, index) =>
            !isDeepStrictEqual(proofs, (reports[index - 1] ?? device.reported)?.proofs ?? []),
        )
        .map((report) => ({
          deviceId: device.id,
          counter: report.counter,
          reportedAt: timeOf(report, receivedAt),
          proofs: report.proofs,
        })),
    );
    return this.database.insertAll(DeviceProofRow, rows);
  }

  /** What each device had last reported before `time`. */
  async before(ids: readonly string[], time: Date): Promise<Map<string, RuntimeProof[]>> {
    const rows = await this.database.manager.query<{ id: string; proofs: RuntimeProof[] }[]>(
      `SELECT id, proofs FROM unnest($1::uuid[]) id, LATERAL (
         SELECT proofs FROM device_proofs WHERE device_id = id AND reported_at < $2 ORDER BY counter DESC LIMIT 1
       ) latest`,
      [ids, time],
    );
    return new Map(rows.map(({ id, proofs }) => [id, proofs]));
  }
}
