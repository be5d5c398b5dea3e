import type { Labels, PolicyContent, PolicyRef } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Database, storable } from '../../platform/index.js';

/** Devices that hold the same content, and that every publish assigns alike. */
export interface AlikeDevices {
  /** Only those that a policy matches on. */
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
  groups(rollouts: number[], labelKeys: string[], onlyBehind: boolean): Promise<AlikeDevices[]> {
    const read = (): Promise<AlikeDevices[]> =>
      this.database.manager.query(
        `SELECT coalesce((SELECT jsonb_object_agg(key, labels -> key) FROM unnest($2::text[]) key WHERE labels ? key), '{}')
             AS labels,
           moved.rollouts AS "movedBy", policy_name AS name, policy_digest AS digest,
           behind_since IS NOT NULL AS "isBehind", array_agg(id) AS ids
         FROM devices LEFT JOIN (
           SELECT device_id, array_agg(rollout_id) AS rollouts FROM rollout_devices
           WHERE rollout_id = ANY($1) GROUP BY device_id
         ) moved ON device_id = id
         WHERE revoked_at IS NULL AND NOT ephemeral AND ${onlyBehind ? 'behind_since' : 'reported_at'} IS NOT NULL
         GROUP BY 1, 2, 3, 4, 5`,
        [rollouts, labelKeys],
      );
    return this.database.scan(read, { fewGroups: true });
  }

  /** Those of a group's `ids` that have neither reported another content nor been judged since it was read. */
  async stillIn({ digest, isBehind }: AlikeDevices, ids: string[]): Promise<string[]> {
    const rows = await this.database.manager.query<{ id: string }[]>(
      `SELECT id FROM devices
       WHERE id = ANY($1) AND policy_digest IS NOT DISTINCT FROM $2 AND (behind_since IS NOT NULL) = $3`,
      [ids, digest, isBehind],
    );
    return rows.map(({ id }) => id);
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
