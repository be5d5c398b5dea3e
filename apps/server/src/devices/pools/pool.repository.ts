import type { Labels } from '@lockstep/model';
import type { Pool } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import { fleetConditions, narrow } from '../records/device-filter.js';
import { POOL_VERDICT } from '../records/state-columns.js';
import { DeviceRow } from '../records/device.entity.js';
import { EnrollmentRow } from '../enrollment/enrollment.repository.js';

export interface PoolGroup {
  id: string;
  labels: Labels;
  verdict: keyof Pool['verdicts'];
  count: number;
  last: Date;
}

@Injectable()
export class PoolRepository {
  constructor(private readonly database: Database) {}

  /** Ephemeral devices that enrolled from `from` until `to`, by token and verdict. */
  groups(from: Date, to: Date, label: string[] | undefined): Promise<PoolGroup[]> {
    const query = this.database.manager
      .createQueryBuilder(DeviceRow, 'device')
      .innerJoin(EnrollmentRow, 'token', 'token.id = device.enrollment_id')
      .select('token.id', 'id')
      .addSelect('token.labels', 'labels')
      .addSelect(POOL_VERDICT, 'verdict')
      .addSelect('count(*)', 'count')
      .addSelect('max(device.enrolled_at)', 'last')
      .where('device.ephemeral AND device.enrolled_at >= :from AND device.enrolled_at < :to', { from, to })
      .groupBy(`token.id, ${POOL_VERDICT}`)
      .orderBy('last', 'DESC');
    narrow(query, fleetConditions({ label }));
    return query.getRawMany<PoolGroup>();
  }

  /** Holds their rows until the transaction ends. One that is reporting just now is passed over. */
  unretired(enrolledBefore: Date): Promise<{ id: string; hostname: string; revokedAt: Date | null }[]> {
    return this.database.manager.query(
      `SELECT id, hostname, revoked_at AS "revokedAt" FROM devices
       WHERE ephemeral AND retired_at IS NULL AND enrolled_at < $1 LIMIT 1000 FOR UPDATE SKIP LOCKED`,
      [enrolledBefore],
    );
  }
}
