import type { ActivityKind, Platform } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { dayOf } from '../../activity/index.js';
import { Database } from '../../platform/index.js';

export interface Subject {
  id: number;
  target: string;
  kind: ActivityKind;
  wasBlocked: boolean;
}

export interface ListedDevice {
  id: string;
  position: number;
  hostname: string;
  platform: Platform;
  isRetired: boolean;
  /** As JSON, which is the same text for the same labels. */
  labels: string;
}

/** Rows in one answer, which the event loop reads in one turn. */
const PAGE = 2000;

/** Reads what a replay needs besides the devices' rows. The folders `activity` and `devices` own these tables. */
@Injectable()
export class TrafficRepository {
  constructor(private readonly database: Database) {}

  /** Those that are not revoked, and retired ones that recorded something: a CI runner's hosts outlive it. */
  async *devices(since: Date): AsyncGenerator<ListedDevice[]> {
    for (let after: number | undefined = 0; after !== undefined;) {
      const page: ListedDevice[] = await this.database.scan(() =>
        this.database.manager.query(
          `SELECT id, position, hostname, platform, revoked_at IS NOT NULL AS "isRetired", labels::text FROM devices
           WHERE position > $3 AND (revoked_at IS NULL OR (retired_at >= $1
             AND (SELECT true FROM activity WHERE device_id = devices.id AND day >= $2 LIMIT 1)))
           ORDER BY position LIMIT ${PAGE}`,
          [since, dayOf(since.getTime()), after],
        ),
      );
      yield page;
      after = page[PAGE - 1]?.position;
    }
  }

  async *subjects(ids: number[]): AsyncGenerator<Subject[]> {
    for (let from = 0; from < ids.length; from += PAGE) {
      yield this.database.manager.query(
        `SELECT id, target, kind, outcome = 'blocked' AS "wasBlocked" FROM activity_subjects
         WHERE id = ANY (ARRAY(SELECT unnest($1::bigint[])))`,
        [ids.slice(from, from + PAGE)],
      );
    }
  }

  /** The devices that may have a live exception. */
  async excepted(now: Date): Promise<string[]> {
    const rows = await this.database.manager.query<{ id: string }[]>(
      `SELECT DISTINCT device_id AS id FROM exceptions WHERE state = 'approved' AND expires_at > $1`,
      [now],
    );
    return rows.map(({ id }) => id);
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
  private async learningDigests(): Promise<string[]> {
    const rows = await this.database.manager.query<{ digest: string }[]>(
      `SELECT DISTINCT digest FROM revisions
       WHERE CASE WHEN content::text LIKE '%"learn"%' THEN content ->> 'learn' = 'true' END`,
    );
    return rows.map(({ digest }) => digest);
  }

  /** For each device that reported a revision that learns in the period: for how many seconds. */
  async secondsLearning(devices: readonly { id: string }[], since: Date, now: Date): Promise<number[]> {
    const digests = devices.length > 0 ? await this.learningDigests() : [];
    const seconds: number[] = [];
    for (let from = 0; from < devices.length && digests.length > 0; from += PAGE) {
      // A look-up for each device: given a long list, the planner would read the whole table for each page.
      const [{ page }] = await this.database.manager.query<[{ page: number[] }]>(
        `SELECT to_json(ARRAY(
           SELECT seconds FROM unnest($2::uuid[]) id, LATERAL (
             SELECT CAST(sum(greatest(0, least(ends_ms, $4) - greatest(starts_ms, $3))) / 1000 AS integer) AS seconds
             FROM observations WHERE device_id = id AND ends_ms > $3 AND facts #>> '{policy,digest}' = ANY($1)
           ) own WHERE seconds IS NOT NULL)) AS page`,
        [
          digests,
          `{${devices
            .slice(from, from + PAGE)
            .map(({ id }) => id)
            .join()}}`,
          since.getTime(),
          now.getTime(),
        ],
      );
      seconds.push(...page);
    }
    return seconds;
  }
}
