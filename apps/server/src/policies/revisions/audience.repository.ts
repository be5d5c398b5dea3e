import type { Labels, PolicyRef } from '@lockstep/model';
import { FEATURES, type Reported } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database, inMs } from '../../platform/index.js';

const BATCH_SIZE = 1000;

/** A device that is not revoked, as publishing sees it. */
export interface ActiveDevice {
  id: string;
  hostname: string;
  labels: Labels;
  reported: Reported | null;
  reportedAt: Date | null;
}

/** The columns of an `ActiveDevice`, for a query on `devices`. */
export const ACTIVE_DEVICE = `id, hostname, labels, reported_at AS "reportedAt",
  (SELECT state.reported FROM device_states state WHERE state.device_id = devices.id) AS reported`;

/** The devices that policies reach. It only reads: the folder `devices` owns these tables. */
@Injectable()
export class AudienceRepository {
  constructor(private readonly database: Database) {}

  /** How many devices that are not revoked carry each set of labels. */
  countByLabels(): Promise<{ labels: Labels; count: number }[]> {
    return this.database.manager.query(
      'SELECT labels, count(*) FROM devices WHERE revoked_at IS NULL GROUP BY labels',
    );
  }

  /** How many devices lack a feature that this server knows, by their labels and the features that they do have. */
  countLacking(): Promise<{ labels: Labels; features: string[]; count: number }[]> {
    return this.database.manager.query(
      `SELECT labels, string_to_array(features, ' ') AS features, count(*) FROM devices
       WHERE revoked_at IS NULL AND features <> $1 GROUP BY labels, devices.features`,
      [FEATURES.join(' ')],
    );
  }

  /** The devices that are neither revoked nor ephemeral, by their labels and the policy that they last reported. */
  deviceGroups(): Promise<{ labels: Labels; reporting: string | null; count: number }[]> {
    return this.database.manager.query(
      'SELECT labels, policy_name AS reporting, count(*) FROM devices WHERE revoked_at IS NULL AND NOT ephemeral GROUP BY 1, 2',
    );
  }

  /** The devices that are not revoked and carry one of these sets of labels, a batch at a time. */
  async *labelled(labelSets: object[]): AsyncGenerator<ActiveDevice[]> {
    let after: number | undefined = 0;
    while (after !== undefined) {
      const batch: (ActiveDevice & { position: number })[] = await this.database.manager.query(
        `SELECT ${ACTIVE_DEVICE}, position FROM devices
         WHERE position > $1 AND revoked_at IS NULL AND labels IN (SELECT jsonb_array_elements($2::jsonb))
         ORDER BY position LIMIT ${BATCH_SIZE}`,
        [after, JSON.stringify(labelSets)],
      );
      yield batch;
      after = batch[BATCH_SIZE - 1]?.position;
    }
  }

  /** When the revision was there for each of the devices. */
  offered({ name, revision }: PolicyRef, ids: string[]): Promise<{ deviceId: string; sinceMs: number }[]> {
    return this.database.manager.query(
      `WITH made AS (SELECT created_at FROM revisions WHERE name = $1 AND revision = $2),
         rollout AS (SELECT id, ended_at FROM rollouts, made WHERE $1 = ANY(names) AND started_at = created_at)
       SELECT devices.id AS "deviceId",
         ${inMs('greatest(enrolled_at, coalesce(moved_at, ended_at, created_at))')} AS "sinceMs"
       FROM devices
       CROSS JOIN made
       LEFT JOIN rollout ON true
       LEFT JOIN rollout_devices moved ON moved.rollout_id = rollout.id AND moved.device_id = devices.id
       WHERE devices.id = ANY($3)`,
      [name, revision, ids],
    );
  }
}
