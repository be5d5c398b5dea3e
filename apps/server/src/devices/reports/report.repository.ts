import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { Database } from '../../platform/index.js';
import type { Arrival } from './arrival.js';
import { ReportRow } from './report.entity.js';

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
