import type { ActivityKind, Labels, Platform } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { dayOf } from '../../activity/index.js';
import { Database } from '../../platform/index.js';

export interface Subject {
  id: number;
  target: string;
  kind: ActivityKind;
  wasBlocked: boolean;
}

/** The devices that carry one set of labels. */
export interface DeviceGroup {
  labels: Labels;
  devices: [id: string, position: number, hostname: string, platform: Platform, isRetired: boolean][];
}

/** Reads what a replay needs besides the devices' rows. The folders `activity` and `devices` own these tables. */
@Injectable()
export class TrafficRepository {
  constructor(private readonly database: Database) {}

  /** Those that are not revoked, and retired ones that recorded something: a CI runner's hosts outlive it. */
  devices(since: Date): Promise<DeviceGroup[]> {
    return this.database.scan(() =>
      this.database.manager.query(
        `SELECT labels, json_agg(json_build_array(id, position, hostname, platform, revoked_at IS NOT NULL) ORDER BY position) AS devices
         FROM devices
         WHERE revoked_at IS NULL OR (retired_at >= $1
           AND (SELECT true FROM activity WHERE device_id = devices.id AND day >= $2 LIMIT 1))
         GROUP BY labels ORDER BY min(position)`,
        [since, dayOf(since.getTime())],
      ),
    );
  }

  subjects(ids: number[]): Promise<Subject[]> {
    return this.database.manager.query(
      `SELECT id, target, kind, outcome = 'blocked' AS "wasBlocked" FROM activity_subjects WHERE id = ANY($1)`,
      [ids],
    );
  }

  /** The accounts that went over their share, on any device. */
  cutShort(since: Date): Promise<{ position: number; account: string }[]> {
    return this.database.manager.query(
      `SELECT DISTINCT position, account FROM activity_shares JOIN devices ON id = device_id
       WHERE omitted > 0 AND day >= $1`,
      [dayOf(since.getTime())],
    );
  }

  async dismissed(): Promise<string[]> {
    const rows = await this.database.manager.query<{ target: string }[]>(
      'SELECT target FROM activity_dismissals',
    );
    return rows.map(({ target }) => target);
  }

  /** The digests of the revisions that learn. The text is searched first, since few have the key and some are large. */
  async learningDigests(): Promise<string[]> {
    const rows = await this.database.manager.query<{ digest: string }[]>(
      `SELECT DISTINCT digest FROM revisions
       WHERE CASE WHEN content::text LIKE '%"learn"%' THEN content ->> 'learn' = 'true' END`,
    );
    return rows.map(({ digest }) => digest);
  }

  /** For each device that reported one of these revisions in the period: for how many seconds. */
  async secondsUnder(digests: string[], ids: string[], since: Date, now: Date): Promise<number[]> {
    if (digests.length === 0) return [];
    const rows = await this.database.manager.query<{ seconds: number }[]>(
      `SELECT CAST(sum(greatest(0, least(ends_ms, $4) - greatest(starts_ms, $3))) / 1000 AS integer) AS seconds
       FROM observations
       WHERE device_id = ANY($2) AND ends_ms > $3 AND facts -> 'policy' ->> 'digest' = ANY($1)
       GROUP BY device_id`,
      [digests, ids, since.getTime(), now.getTime()],
    );
    return rows.map(({ seconds }) => seconds);
  }
}
