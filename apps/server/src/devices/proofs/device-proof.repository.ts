import { isDeepStrictEqual } from 'node:util';
import type { Placement } from '@lockstep/reporting';
import type { RuntimeProof } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import type { Rerun } from '../../archive/index.js';
import { Database } from '../../platform/index.js';
import type { Arrival } from '../records/device.entity.js';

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
  /** Later rows that were folded into this one as their reports were packed. */
  @Column('json', { nullable: true }) reruns?: Rerun[] | null;
}

/** Kept apart from the observations, which a daily proof would otherwise cut into days. */
@Injectable()
export class DeviceProofRepository {
  constructor(private readonly database: Database) {}

  /** Keeps a report's proofs when they differ from those of the report before it. */
  record(arrivals: readonly Arrival[], placements: ReadonlyMap<string, Placement[]>): Promise<void> {
    const rows = arrivals.flatMap(({ device, reports }) =>
      reports.flatMap(({ counter, proofs }, index) => {
        if (isDeepStrictEqual(proofs, (reports[index - 1] ?? device.reported)?.proofs ?? [])) return [];
        const placed = placements.get(device.id)?.[index] as Placement;
        return [{ deviceId: device.id, counter, reportedAt: new Date(placed.at), proofs }];
      }),
    );
    return this.database.insertAll(DeviceProofRow, rows);
  }
}
