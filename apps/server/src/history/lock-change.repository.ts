import { Injectable } from '@nestjs/common';
import { Between } from 'typeorm';
import { Database } from '../database/database.js';
import { LockChangeRow } from './lock-change.entity.js';

@Injectable()
export class LockChangeRepository {
  constructor(private readonly database: Database) {}

  async add(changes: LockChangeRow[]): Promise<void> {
    if (changes.length > 0) await this.database.manager.insert(LockChangeRow, changes);
  }

  /** Those numbered from `first` to `last`, in order. */
  async between(deviceId: string, first: number, last: number): Promise<LockChangeRow[]> {
    if (first > last) return [];
    return this.database.manager.find(LockChangeRow, {
      where: { deviceId, number: Between(first, last) },
      order: { number: 'ASC' },
    });
  }
}
