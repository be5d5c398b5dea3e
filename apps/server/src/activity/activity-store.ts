// Everything that writes activity's counts. One lock lets one writer in at a time, on all replicas. That keeps the
// totals and shares exact, and makes sequences rise in the order of commits.
import { Injectable } from '@nestjs/common';
import { Any } from 'typeorm';
import { Clock, Database } from '../platform/index.js';
import { CounterRow, ShareRow } from './activity.entity.js';
import type { Entries, Entry, SessionEntry, TargetEntry } from './dating.js';
import { admit, merged, type Admitted, type Known } from './shares.js';

/** The rows in the JSON of `$1`, as a table. */
const given = (columns: string): string =>
  `ROWS FROM (json_to_recordset($1) AS ("deviceId" uuid, day integer, account text, ${columns})) WITH ORDINALITY given`;
const COUNTED = 'count integer, "firstAt" timestamptz, "lastAt" timestamptz';
const TARGETS = given(
  `kind text, target text, outcome text, extension text, turn smallint, "cutShort" boolean, ${COUNTED}`,
);
const SESSIONS = given(`client text, version text, policy text, revision integer, ${COUNTED}`);
const SHARES = given('omitted integer');

const SUBJECT = `(SELECT id FROM activity_subjects
  WHERE (target, kind, outcome) = (given.target, given.kind, given.outcome))`;
const ADD_COUNTS = `count = own.count + excluded.count,
  first_at = least(own.first_at, excluded.first_at), last_at = greatest(own.last_at, excluded.last_at)`;

/**
 * Moves each device or account to the last day on which it had a subject: see `TotalRow`. The statement sees
 * `activity` as it was before.
 */
const moves = (column: string, amounts: string): string => `
  SELECT subject_id, move.day, 0, ${amounts}, NULL, NULL, NULL, false
  FROM (SELECT subject_id, ${column}, max(day) AS day FROM added GROUP BY 1, 2) latest,
    LATERAL (SELECT max(day) AS day FROM activity
      WHERE subject_id = latest.subject_id AND ${column} = latest.${column}) earlier,
    LATERAL (VALUES (latest.day, 1), (earlier.day, -1)) move (day, step)
  WHERE move.day IS NOT NULL AND (earlier.day IS NULL OR earlier.day < latest.day)`;

// A total that only loses a device or an account exists already, so the values that `coalesce` gives it are not kept.
const ADD_TARGETS = `
  WITH added AS (
    SELECT "deviceId" AS device_id, ${SUBJECT} AS subject_id, day, account, extension, count,
      "firstAt" AS first_at, "lastAt" AS last_at, turn, "cutShort" AS cut_short, $2 + ordinality AS sequence
    FROM ${TARGETS}
  ), written AS (
    INSERT INTO activity AS own
      (device_id, subject_id, day, account, extension, count, first_at, last_at, turn, cut_short, sequence)
    SELECT * FROM added
    ON CONFLICT (device_id, subject_id, day, account, extension) DO UPDATE SET ${ADD_COUNTS},
      cut_short = excluded.cut_short, sequence = excluded.sequence
  ), trend AS (
    INSERT INTO activity_trend AS own (day, kind, outcome, count)
    SELECT day, kind, outcome, sum(count) FROM ${TARGETS} GROUP BY 1, 2, 3
    ON CONFLICT (day, kind, outcome) DO UPDATE SET count = own.count + excluded.count
  ), changes AS (
    SELECT subject_id, day, count, 0 AS devices, 0 AS users, first_at, last_at, turn, cut_short FROM added
    UNION ALL ${moves('device_id', 'step, 0')}
    UNION ALL ${moves('account', '0, step')}
  ), subjects AS (
    UPDATE activity_subjects own SET devices = own.devices + gained.devices, users = own.users + gained.users
    FROM (SELECT subject_id, sum(devices) AS devices, sum(users) AS users FROM changes GROUP BY 1) gained
    WHERE id = subject_id AND id = ANY (ARRAY(SELECT subject_id FROM added)) AND gained.devices + gained.users > 0
  )
  INSERT INTO activity_totals AS own (subject_id, day, count, devices, users, first_at, last_at, turn, cut_short)
  SELECT subject_id, day, sum(count), sum(devices), sum(users), coalesce(min(first_at), 'infinity'),
    coalesce(max(last_at), '-infinity'), coalesce(min(turn), 32767), bool_or(cut_short)
  FROM changes GROUP BY subject_id, day
  ON CONFLICT (subject_id, day) DO UPDATE SET ${ADD_COUNTS},
    devices = own.devices + excluded.devices, users = own.users + excluded.users,
    turn = least(own.turn, excluded.turn), cut_short = own.cut_short OR excluded.cut_short`;

// IS TRUE keeps the planner from a join, which would read a device's rows once for each of its accounts and days.
const MARK_CUT_SHORT = `
  WITH exceeded AS (SELECT "deviceId", day, account FROM ${SHARES}), marked AS (
    UPDATE activity own SET cut_short = true, sequence = nextval('activity_sequence')
    WHERE device_id = ANY (ARRAY(SELECT "deviceId" FROM exceeded)) AND NOT cut_short
      AND ((device_id, day, account) IN (SELECT * FROM exceeded)) IS TRUE
    RETURNING own.day, own.subject_id
  )
  UPDATE activity_totals SET cut_short = true WHERE (day, subject_id) IN (SELECT * FROM marked)`;

/** These grow with the fleet, so a day of them is pruned in many transactions. */
const DEVICE_TABLES = ['activity', 'activity_shares', 'client_sessions'];
const DAILY_TABLES = [...DEVICE_TABLES, 'activity_totals', 'activity_trend'];
const PRUNED_AT_ONCE = 5000;

@Injectable()
export class ActivityStore {
  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  /**
   * Stores each batch whose counter rises, and gives the ids of their devices. No device comes twice. The number of
   * statements does not grow with the batches.
   */
  put(batches: (Entries & CounterRow)[]): Promise<Set<string>> {
    return this.alone(async () => {
      const ids = batches.map(({ deviceId }) => deviceId);
      const last = await this.database.manager.findBy(CounterRow, { deviceId: Any(ids) });
      const counters = new Map(last.map(({ deviceId, counter }) => [deviceId, counter]));
      const fresh = batches.filter(({ deviceId, counter }) => counter > (counters.get(deviceId) ?? -1));
      await this.database.upsertAll(CounterRow, fresh);

      const targets = await this.knownTargets(merged(fresh.flatMap((batch) => batch.targets)));
      const sessions = await this.knownSessions(merged(fresh.flatMap((batch) => batch.sessions)));
      const omitted = fresh.flatMap((batch) => batch.omitted);
      const used = await this.sharesOf([...targets, ...sessions, ...omitted]);
      await this.write(admit({ targets, sessions, omitted }, used));
      return new Set(fresh.map(({ deviceId }) => deviceId));
    });
  }

  /**
   * Deletes the days before `day`, and yields each transaction's rows by table. A day's totals go last, with whatever
   * is left of its rows, so an upload never finds a row without its total.
   */
  async *prune(day: number): AsyncGenerator<Record<string, number>> {
    const oldest = DAILY_TABLES.map((table) => `(SELECT min(day) FROM ${table})`).join();
    for (;;) {
      const [{ aged }] = await this.database.manager.query<[{ aged: number | null }]>(
        `SELECT least(${oldest}) AS aged`,
      );
      if (aged === null || aged >= day) return;
      for (const table of DEVICE_TABLES) yield* this.pruneRows(table, aged);
      yield await this.alone(async () => {
        await this.pruneSubjects(aged);
        const deleted: Record<string, number> = {};
        for (const table of DAILY_TABLES) {
          const [, count] = await this.database.manager.query<[unknown, number]>(
            `DELETE FROM ${table} WHERE day = $1`,
            [aged],
          );
          deleted[table] = count;
        }
        return deleted;
      });
    }
  }

  private async *pruneRows(table: string, day: number): AsyncGenerator<Record<string, number>> {
    for (let count = PRUNED_AT_ONCE; count === PRUNED_AT_ONCE;) {
      [, count] = await this.database.indexed(() =>
        this.database.manager.query<[unknown, number]>(
          `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
             SELECT ctid FROM ${table} WHERE day <= $1 ORDER BY day LIMIT ${PRUNED_AT_ONCE} FOR UPDATE SKIP LOCKED))`,
          [day],
        ),
      );
      yield { [table]: count };
    }
  }

  private async pruneSubjects(day: number): Promise<void> {
    await this.database.manager.query('DELETE FROM activity_subjects WHERE last_day <= $1', [day]);
    await this.database.manager.query(
      `UPDATE activity_subjects own SET devices = own.devices - aged.devices, users = own.users - aged.users
       FROM activity_totals aged WHERE id = subject_id AND day = $1 AND aged.devices + aged.users > 0`,
      [day],
    );
  }

  private alone<T>(work: () => Promise<T>): Promise<T> {
    return this.database.scan(async () => {
      await this.database.lock('activity');
      return work();
    });
  }

  private knownTargets(entries: TargetEntry[]): Promise<Known<TargetEntry>[]> {
    return this.known(
      entries,
      `SELECT (SELECT count FROM activity WHERE (device_id, subject_id, day, account, extension)
         = (given."deviceId", ${SUBJECT}, given.day, given.account, given.extension)) FROM ${TARGETS}`,
    );
  }

  private knownSessions(entries: SessionEntry[]): Promise<Known<SessionEntry>[]> {
    return this.known(
      entries,
      `SELECT (SELECT count FROM client_sessions WHERE (device_id, day, account, client, version, policy, revision)
         = (given."deviceId", given.day, given.account, given.client, given.version, given.policy, given.revision))
       FROM ${SESSIONS}`,
    );
  }

  private async known<T extends Entry>(entries: T[], countOfEach: string): Promise<Known<T>[]> {
    const rows = await this.run<{ count: number | null }>(`${countOfEach} ORDER BY ordinality`, entries);
    return entries.map((entry, index) => ({ ...entry, stored: rows[index]?.count ?? 0 }));
  }

  private sharesOf(entries: Entry[]): Promise<ShareRow[]> {
    // OFFSET keeps the planner to one look-up for each day, whatever it believes of the table's size.
    return this.run(
      `SELECT share.* FROM (SELECT DISTINCT "deviceId", day FROM ${SHARES}) asked, LATERAL (
         SELECT device_id AS "deviceId", day, account, targets, sessions, omitted FROM activity_shares
         WHERE day = asked.day AND device_id = asked."deviceId" OFFSET 0) share`,
      entries.map(({ deviceId, day }) => ({ deviceId, day })),
    );
  }

  private async write({ targets, sessions, shares, exceeded }: Admitted): Promise<void> {
    await this.database.upsertAll(ShareRow, shares);
    await this.run(
      `INSERT INTO client_sessions AS own
         (device_id, day, account, client, version, policy, revision, count, first_at, last_at)
       SELECT "deviceId", day, account, client, version, policy, revision, count, "firstAt", "lastAt" FROM ${SESSIONS}
       ON CONFLICT (device_id, day, account, client, version, policy, revision) DO UPDATE SET ${ADD_COUNTS}`,
      sessions,
    );
    if (targets.length + exceeded.length === 0) return;
    await this.run(
      `INSERT INTO activity_subjects AS own (target, kind, outcome, first_day, last_day)
       SELECT target, kind, outcome, min(day), max(day) FROM ${TARGETS} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
       ON CONFLICT (target, kind, outcome) DO UPDATE
       SET first_day = least(own.first_day, excluded.first_day), last_day = greatest(own.last_day, excluded.last_day)
       WHERE excluded.first_day < own.first_day OR excluded.last_day > own.last_day`,
      targets,
    );
    await this.run(ADD_TARGETS, targets, await this.reserveSequences(targets.length));
    await this.run(MARK_CUT_SHORT, exceeded);
  }

  /** Gives the number before the first. They exceed the time in microseconds, so they still rise after a restore. */
  private async reserveSequences(count: number): Promise<number> {
    const [{ last }] = await this.database.manager.query<[{ last: number }]>(
      `SELECT setval('activity_sequence', greatest(nextval('activity_sequence'), $1) + $2) AS last`,
      [this.clock.bounds().earliest.getTime() * 1000, count],
    );
    return last - count;
  }

  private async run<T>(sql: string, rows: object[], ...more: unknown[]): Promise<T[]> {
    return rows.length === 0 ? [] : this.database.manager.query<T[]>(sql, [JSON.stringify(rows), ...more]);
  }
}
