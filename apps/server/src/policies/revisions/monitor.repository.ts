import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import { MonitorRow } from './monitor.entity.js';

@Injectable()
export class MonitorRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<MonitorRow[]> {
    return this.database.manager.find(MonitorRow, { order: { name: 'ASC' } });
  }

  /** The newest signed report of each of these devices. */
  newestReports(deviceIds: string[]): Promise<{ id: string; hostname: string; signed: string }[]> {
    return this.database.manager.query(
      `SELECT id, hostname, signed FROM devices JOIN reports ON device_id = id AND counter = report_counter
       WHERE id = ANY($1) ORDER BY position`,
      [deviceIds],
    );
  }

  async put(monitor: MonitorRow): Promise<void> {
    await this.database.manager.upsert(MonitorRow, monitor, ['name']);
  }

  async remove(name: string): Promise<void> {
    await this.database.manager.delete(MonitorRow, { name });
  }
}
