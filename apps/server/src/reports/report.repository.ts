import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import type { ReportRow } from './report.entity.js';

@Injectable()
export class ReportRepository {
  constructor(private readonly database: Database) {}

  async add(reports: ReportRow[]): Promise<void> {
    await this.database.manager.query(
      `INSERT INTO reports (device_id, counter, made_at, received_at, signed)
       SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::timestamptz[], $5::text[])`,
      (['deviceId', 'counter', 'madeAt', 'receivedAt', 'signed'] as const).map((column) =>
        reports.map((report) => report[column]),
      ),
    );
  }
}
