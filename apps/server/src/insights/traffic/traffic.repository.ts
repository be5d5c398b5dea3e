import type { ActivityKind, Labels, Platform } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { dayOf } from '../../activity/index.js';
import { Database } from '../../platform/index.js';

/** One account's requests for one target over the period. `device` counts from 1 in the list that was given. */
export type RecordedRow = [
  device: number,
  account: string,
  subject: number,
  extension: string,
  count: number,
  targetsOfAccount: number,
];

export interface Subject {
  id: number;
  target: string;
  kind: ActivityKind;
  wasBlocked: boolean;
}

/** The devices that carry one set of labels. */
export interface DeviceGroup {
  labels: Labels;
  devices: [id: string, hostname: string, platform: Platform, isRetired: boolean][];
}

/** Reads activity for a batch of devices at a time. The folders `activity` and `devices` own these tables. */
@Injectable()
export class TrafficRepository {
  constructor(private readonly database: Database) {}

  /** Those that are not revoked, and retired ones that recorded something: a CI runner's hosts outlive it. */
  devices(since: Date): Promise<DeviceGroup[]> {
    return this.database.scan(() =>
      this.database.manager.query(
        `SELECT labels, json_agg(json_build_array(id, hostname, platform, revoked_at IS NOT NULL) ORDER BY position) AS devices
         FROM devices
         WHERE revoked_at IS NULL OR (retired_at >= $1
           AND (SELECT true FROM activity WHERE device_id = devices.id AND day >= $2 LIMIT 1))
         GROUP BY labels ORDER BY min(position)`,
        [since, dayOf(since.getTime())],
      ),
    );
  }

  /**
   * Each account's targets, those of most days first. A device's accounts take turns, so its limit crowds out none.
   * One JSON value is far cheaper to read than rows.
   */
  async recorded(
    ids: string[],
    since: Date,
    most: { ofAccount: number; ofDevice: number },
  ): Promise<RecordedRow[]> {
    const [result] = await this.database.scan(() =>
      this.database.manager.query<{ rows: RecordedRow[] | null }[]>(
        `SELECT json_agg(json_build_array(device, account, subject_id, extension, count, targets)) AS rows
         FROM unnest($1::uuid[]) WITH ORDINALITY asked (id, device), LATERAL (
           SELECT * FROM (
             SELECT account, subject_id, extension, sum(count) AS count,
               row_number() OVER (PARTITION BY account ORDER BY count(*) DESC, subject_id) AS place,
               count(*) OVER (PARTITION BY account) AS targets
             FROM activity WHERE device_id = asked.id AND day >= $2
             GROUP BY subject_id, account, extension
           ) ranked WHERE place <= $3 ORDER BY place LIMIT $4
         ) totals`,
        [ids, dayOf(since.getTime()), most.ofAccount, most.ofDevice],
      ),
    );
    return result?.rows ?? [];
  }

  subjects(ids: number[]): Promise<Subject[]> {
    return this.database.manager.query(
      `SELECT id, target, kind, outcome = 'blocked' AS "wasBlocked" FROM activity_subjects WHERE id = ANY($1)`,
      [ids],
    );
  }

  /** The accounts that went over their share, on any device. */
  cutShort(since: Date): Promise<{ id: string; account: string }[]> {
    return this.database.manager.query(
      'SELECT DISTINCT device_id AS id, account FROM activity_shares WHERE omitted > 0 AND day >= $1',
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
