import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import { EnrollmentRow } from './enrollment.entity.js';

@Injectable()
export class EnrollmentRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<EnrollmentRow[]> {
    return this.database.manager.find(EnrollmentRow, { order: { createdAt: 'ASC', id: 'ASC' } });
  }

  /** Holds the row until the transaction ends, so that its uses are counted one at a time. */
  lock(where: { id: string } | { hash: string }): Promise<EnrollmentRow | null> {
    return this.database.manager.findOne(EnrollmentRow, { where, lock: { mode: 'pessimistic_write' } });
  }

  async add(enrollment: EnrollmentRow): Promise<void> {
    await this.database.manager.insert(EnrollmentRow, enrollment);
  }

  async update(id: string, change: Partial<EnrollmentRow>): Promise<void> {
    await this.database.manager.update(EnrollmentRow, { id }, change);
  }
}
