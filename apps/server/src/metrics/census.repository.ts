import { LOCK_NAMES, LOCK_STATES, VERDICTS } from '@lockstep/settings';
import { SILENCE_MS } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { deviceConditions, narrow } from '../devices/device-filter.js';
import { DeviceRow } from '../devices/device.entity.js';
import { Assignments } from '../policies/assignments.js';

export interface Census {
  policies: number;
  verdicts: { verdict: string; count: number }[];
  locks: { lock: string; state: string; count: number }[];
}

/** Counts the devices that are not revoked with the fleet's own filters, so that a gauge agrees with the list. */
@Injectable()
export class CensusRepository {
  constructor(
    private readonly database: Database,
    private readonly assignments: Assignments,
  ) {}

  async take(now: Date): Promise<Census> {
    const { live: policies, rollouts } = await this.assignments.lineup();
    const count = (filter: Parameters<typeof deviceConditions>[0]): Promise<number> => {
      const query = this.database.manager
        .createQueryBuilder(DeviceRow, 'device')
        .where('device.revoked_at IS NULL');
      narrow(query, deviceConditions(filter, { now, policies, rollouts }));
      return query.getCount();
    };
    const census: Census = { policies: policies.length, verdicts: [], locks: [] };
    for (const verdict of VERDICTS)
      census.verdicts.push({ verdict, count: await count({ verdict: [verdict] }) });
    const groups = await this.database.manager.query<
      { states: Record<string, string> | null; count: number }[]
    >(
      `SELECT CASE WHEN reported_at > $1 THEN lock_states END AS states, count(*)
       FROM devices WHERE revoked_at IS NULL GROUP BY 1`,
      [new Date(now.getTime() - SILENCE_MS)],
    );
    for (const lock of LOCK_NAMES) {
      for (const state of LOCK_STATES) {
        const matching = groups.filter(({ states }) => (states?.[lock] ?? 'unknown') === state);
        census.locks.push({ lock, state, count: matching.reduce((sum, group) => sum + group.count, 0) });
      }
    }
    return census;
  }
}
