import type { Labels, PolicyContent, PolicyRef } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Database, storable } from '../../platform/index.js';

/** Devices that hold the same content, and that every publish assigns alike. */
export interface AlikeDevices {
  labels: Labels;
  /** The open rollouts that have moved them. */
  movedBy: number[] | null;
  name: string | null;
  digest: string | null;
  isBehind: boolean;
  ids: string[];
}

@Injectable()
export class BehindRepository {
  constructor(private readonly database: Database) {}

  /** The version of the last fleet-wide change, which is also its time in milliseconds. */
  async version(): Promise<number> {
    const [row] = await this.database.manager.query<[{ version: number }]>(
      'SELECT fleet_wide_version AS version FROM fleet_state',
    );
    return row.version;
  }

  /** The lasting devices that have reported and are not revoked, or only those of them that are marked as behind. */
  groups(rollouts: number[], onlyBehind: boolean): Promise<AlikeDevices[]> {
    const read = (): Promise<AlikeDevices[]> =>
      this.database.manager.query(
        `SELECT labels, moved.rollouts AS "movedBy", policy_name AS name, policy_digest AS digest,
           behind_since IS NOT NULL AS "isBehind", array_agg(id) AS ids
         FROM devices LEFT JOIN (
           SELECT device_id, array_agg(rollout_id) AS rollouts FROM rollout_devices
           WHERE rollout_id = ANY($1) GROUP BY device_id
         ) moved ON device_id = id
         WHERE revoked_at IS NULL AND NOT ephemeral AND ${onlyBehind ? 'behind_since' : 'reported_at'} IS NOT NULL
         GROUP BY 1, 2, 3, 4, 5`,
        [rollouts],
      );
    return this.database.scan(read, { fewGroups: true });
  }

  /** Null if this database made no such revision. */
  async content({ name, digest }: Omit<PolicyRef, 'revision'>): Promise<PolicyContent | null> {
    const [row] = await this.database.manager.query<{ content: PolicyContent }[]>(
      'SELECT content FROM revisions WHERE name = $1 AND digest = $2 LIMIT 1',
      [storable(name), digest],
    );
    return row?.content ?? null;
  }
}
