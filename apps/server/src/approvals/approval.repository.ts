import type { Order } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { In, LessThan, MoreThan } from 'typeorm';
import { Database } from '../platform/index.js';
import { ApprovalRow, type ApprovalRecord } from './approval.entity.js';
import type { Assessment } from './change.js';

/** What is kept in the `request` column. */
export interface Submission extends Pick<Assessment, 'sources'> {
  request: unknown;
}

@Injectable()
export class ApprovalRepository {
  constructor(private readonly database: Database) {}

  find(id: string): Promise<ApprovalRecord | null> {
    return this.database.manager.findOneBy(ApprovalRow, { id });
  }

  pendingLike(fingerprint: string): Promise<ApprovalRecord | null> {
    const expiresAt = MoreThan(new Date());
    return this.database.manager.findOneBy(ApprovalRow, { fingerprint, state: 'pending', expiresAt });
  }

  /** Those that may still be pending, oldest first. */
  unexpired(): Promise<Pick<ApprovalRecord, 'id'>[]> {
    return this.database.manager.find(ApprovalRow, {
      select: { id: true },
      where: { state: 'pending', expiresAt: MoreThan(new Date()) },
      order: { position: 'ASC' },
    });
  }

  async submission(id: string): Promise<Submission> {
    const select = { id: true, request: true };
    const row = await this.database.manager.findOneOrFail(ApprovalRow, { where: { id }, select });
    return row.request as Submission;
  }

  /** The position 0 is the start in either order. */
  after(
    position: number,
    take: number,
    states: readonly ApprovalRow['state'][],
    order: Order,
  ): Promise<ApprovalRecord[]> {
    const [beyond, direction] = order === 'newest' ? [LessThan, 'DESC' as const] : [MoreThan, 'ASC' as const];
    return this.database.manager.find(ApprovalRow, {
      where: {
        ...(position > 0 && { position: beyond(Math.min(position, 2 ** 31 - 1)) }),
        state: In(states),
      },
      order: { position: direction },
      take,
    });
  }

  async add(approval: Omit<ApprovalRecord, 'position'>, request: Submission): Promise<void> {
    await this.database.manager.insert(ApprovalRow, { ...approval, request });
  }

  async update(id: string, change: Partial<ApprovalRecord>): Promise<void> {
    await this.database.manager.update(ApprovalRow, { id }, change);
  }
}
