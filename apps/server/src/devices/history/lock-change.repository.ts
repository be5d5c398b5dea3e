import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { Database } from '../../platform/index.js';
import { LockChangeRow } from './lock-change.entity.js';

@Injectable()
export class LockChangeRepository {
  constructor(private readonly database: Database) {}

  add(changes: LockChangeRow[]): Promise<void> {
    return this.database.insertAll(LockChangeRow, changes);
  }

  /** In order. Pruning leaves holes among the numbers. */
  after(deviceId: string, number: number, take: number): Promise<LockChangeRow[]> {
    return this.database.manager.find(LockChangeRow, {
      where: { deviceId, number: MoreThan(number) },
      order: { number: 'ASC' },
      take,
    });
  }

  /** Newest first. */
  latest(deviceId: string, take: number): Promise<LockChangeRow[]> {
    return this.database.manager.find(LockChangeRow, {
      where: { deviceId },
      order: { number: 'DESC' },
      take,
    });
  }
}
