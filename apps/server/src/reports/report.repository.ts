import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import type { ReportRow } from './report.entity.js';

@Injectable()
export class ReportRepository {
  constructor(private readonly database: Database) {}

  add(reports: ReportRow[]): Promise<void> {
    return this.database.insertAll<ReportRow>(
      'reports',
      {
        deviceId: ['device_id', 'uuid'],
        counter: ['counter', 'bigint'],
        madeAt: ['made_at', 'timestamptz'],
        receivedAt: ['received_at', 'timestamptz'],
        signed: ['signed', 'text'],
      },
      reports,
    );
  }
}
