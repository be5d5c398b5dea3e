import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { MonitorRow } from './monitor.entity.js';

@Injectable()
export class MonitorRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<MonitorRow[]> {
    return this.database.manager.find(MonitorRow, { order: { name: 'ASC' } });
  }

  async put(monitor: MonitorRow): Promise<void> {
    await this.database.manager.upsert(MonitorRow, monitor, ['name']);
  }

  async remove(name: string): Promise<void> {
    await this.database.manager.delete(MonitorRow, { name });
  }
}
