import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, Index, MoreThan, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';
import type { Arrival } from '../records/device.entity.js';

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

@Injectable()
export class ReportRepository {
  constructor(private readonly database: Database) {}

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

  firstAfter(deviceId: string, counter: number): Promise<ReportRow | null> {
    return this.database.manager.findOne(ReportRow, {
      where: { deviceId, counter: MoreThan(counter) },
      order: { counter: 'ASC' },
    });
  }
}
