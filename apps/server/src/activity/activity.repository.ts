// Reads activity. The whole fleet's figures come from its daily totals, and those of a part from its devices' rows,
// which `ActivityCache` holds.
import type {
  ActivityFilter,
  ActivityLine,
  ActivityPerson,
  CutShort,
  FleetActivity,
} from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { fleetConditions, joined, type Condition } from '../devices/index.js';
import { Database } from '../platform/index.js';
import { ActivityCache } from './activity-cache.js';
import { ActivityDays, dateOf, dayOf } from './days.js';
import { countsByDay, leadingSums, type DaySum, type Part } from './part-sums.js';
import { LAST_TURN } from './shares.js';

type ActivitySelection = ActivityFilter & { target?: string };

export interface TrendDay {
  day: string;
  blocked: number;
  wouldBlock: number;
}

/** SQL for a time as the API writes it. */
export const isoTime = (time: string): string =>
  `to_char(${time} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;

const DISMISSED = 'subject.target IN (SELECT target FROM activity_dismissals)';
const SUMS = `min(first_at) AS first_at, max(last_at) AS last_at, min(turn) AS turn, bool_or(cut_short) AS cut_short`;

/**
 * By people, and among equals by turn. A count can be forged, so it comes last. What one device alone has under a
 * crowd of accounts comes after all else.
 */
const RANK = `page.devices = 1 AND turn >= ${LAST_TURN}, page.users DESC, page.devices DESC,
  cut_short, turn, count DESC, subject_id`;

/** The whole fleet's figures for the subjects that pass a condition. */
const fleetSums = (subjects: string): string =>
  `SELECT subject_id, sum(count) AS count, sum(devices) AS devices, sum(users) AS users, ${SUMS}
   FROM activity_totals WHERE day >= :from AND ${hasSubject(`last_day >= :from AND ${subjects}`)} GROUP BY subject_id`;

const EVERY = 'true';
const hasSubject = (condition: string): string =>
  condition === EVERY ? EVERY : `subject_id IN (SELECT id FROM activity_subjects subject WHERE ${condition})`;

/** Past this many rows, a list of the fleet reads most subjects anyway. */
const DEEPEST_SHORTCUT = 5000;

/** A period with more subjects, which takes many floods, is added up by the database, where memory is bounded. */
const MOST_SUBJECTS_IN_MEMORY = 500_000;

/** The sums in the JSON of `:leading`, as a table. */
const LEADING = `SELECT * FROM json_to_recordset(:leading) AS (subject_id bigint, count bigint, devices integer,
  users integer, first_at timestamptz, last_at timestamptz, turn integer, cut_short boolean)`;

/** A selection as SQL. */
interface Scope {
  /** Which rows of `devices device` it takes. Empty for all. */
  devices: string;
  /** Which rows of any table with a `day` and a `device_id` it takes. */
  rows: string;
  /** Which rows of `activity_subjects subject` it takes. */
  subjects: string;
  isWholeFleet: boolean;
  parameters: { from: number };
}

@Injectable()
export class ActivityRepository {
  constructor(
    private readonly database: Database,
    private readonly days: ActivityDays,
    private readonly cache: ActivityCache,
  ) {}

  /** Those of most people first. */
  async list(filter: ActivitySelection, skip: number, take: number): Promise<FleetActivity[]> {
    const scope = this.scopeOf(filter);
    const part = await this.partOf(filter);
    const leading = part && JSON.stringify(await leadingSums(part, skip + take));
    const sums = leading
      ? LEADING
      : scope.isWholeFleet
        ? fleetSums(`${scope.subjects} AND ${await this.couldRankWithin(skip + take, scope)}`)
        : `SELECT subject_id, sum(count) AS count, count(DISTINCT device_id) AS devices,
           count(DISTINCT account) AS users, ${SUMS}
         FROM activity WHERE ${scope.rows} AND ${hasSubject(scope.subjects)} GROUP BY subject_id`;
    const rows = await this.read<Omit<FleetActivity, 'cutShort'> & { cutShort: boolean }>(
      `SELECT kind, target, outcome, CAST(count AS bigint), page.devices, page.users, ${DISMISSED} AS dismissed,
         ${isoTime('first_at')} AS "firstAt", ${isoTime('last_at')} AS "lastAt", cut_short AS "cutShort"
       FROM (SELECT * FROM (${sums}) page ORDER BY ${RANK} OFFSET :skip LIMIT :take) page
       JOIN activity_subjects subject ON subject.id = subject_id ORDER BY ${RANK}`,
      { ...scope.parameters, leading, skip, take },
    );
    return rows.map(({ cutShort, ...row }) => ({ ...row, ...(cutShort && { cutShort }) }));
  }

  /** What was left out has no target, so only the period and the choice of devices apply. */
  async cutShort(filter: ActivitySelection): Promise<CutShort> {
    const { rows, parameters } = this.scopeOf(filter);
    const [sums] = await this.read<CutShort>(
      `SELECT count(DISTINCT device_id) AS devices, count(DISTINCT account) AS users,
         least(coalesce(sum(omitted), 0), ${Number.MAX_SAFE_INTEGER}) AS count
       FROM activity_shares WHERE omitted > 0 AND ${rows}`,
      parameters,
    );
    return sums as CutShort;
  }

  async trend(filter: ActivitySelection): Promise<TrendDay[]> {
    const { parameters } = this.scopeOf(filter);
    const part = await this.partOf(filter);
    const sums = part
      ? await countsByDay(part)
      : await this.read<DaySum>(
          `SELECT day, CAST(sum(count) AS bigint) AS total,
         CAST(coalesce(sum(count) FILTER (WHERE outcome = 'blocked'), 0) AS bigint) AS blocked
       FROM (${this.dailyCounts(filter)}) counts GROUP BY day`,
          parameters,
        );
    const byDay = new Map(sums.map((each) => [each.day, each]));
    return Array.from({ length: dayOf(Date.now()) - parameters.from + 1 }, (_, index) => {
      const { blocked = 0, total = 0 } = byDay.get(parameters.from + index) ?? {};
      return { day: dateOf(parameters.from + index), blocked, wouldBlock: total - blocked };
    });
  }

  /** The latest first. */
  async people(filter: ActivitySelection, skip: number, take: number): Promise<ActivityPerson[]> {
    const { rows, subjects, parameters } = this.scopeOf(filter);
    const order = 'last_at DESC, device_id, account, subject_id, extension';
    const people = await this.read<ActivityPerson & { extension: string }>(
      `SELECT account AS "user", kind, outcome, extension, count, device.policy_name AS policy,
         ${isoTime('first_at')} AS "firstAt", ${isoTime('last_at')} AS "lastAt",
         json_build_object('id', device.id, 'hostname', hostname, 'owner', owner) AS device
       FROM (
         SELECT device_id, account, subject_id, extension, sum(count) AS count, min(first_at) AS first_at,
           max(last_at) AS last_at
         FROM activity WHERE ${rows} AND ${hasSubject(subjects)}
         GROUP BY 1, 2, 3, 4 ORDER BY ${order} OFFSET :skip LIMIT :take
       ) page
       JOIN activity_subjects subject ON subject.id = subject_id JOIN devices device ON device.id = device_id
       ORDER BY ${order}`,
      { ...parameters, skip, take },
    );
    return people.map(({ extension, ...person }) => ({ ...person, ...(extension && { extension }) }));
  }

  /** The rows that changed after the sequence `after`, in the order of their changes. */
  async changes(filter: ActivitySelection, after: number, take: number): Promise<ActivityLine[]> {
    // An old day changes too, when a device catches up after an outage.
    const since = filter.since ?? dateOf(this.days.oldest());
    const { rows, subjects, parameters } = this.scopeOf({ ...filter, since });
    const lines = await this.read<Omit<ActivityLine, 'id' | 'day'> & { day: number }>(
      `SELECT sequence, day, device_id AS device, hostname, owner, account AS "user", kind, target, outcome,
         nullif(extension, '') AS extension, count, ${isoTime('first_at')} AS "firstAt",
         ${isoTime('last_at')} AS "lastAt", cut_short AS "cutShort"
       FROM (
         SELECT * FROM activity WHERE sequence > :after AND ${rows} AND ${hasSubject(subjects)}
         ORDER BY sequence LIMIT :take
       ) page
       JOIN activity_subjects subject ON subject.id = subject_id JOIN devices device ON device.id = device_id
       ORDER BY sequence`,
      { ...parameters, after, take },
    );
    return lines.map((line) => {
      const { device, user, kind, target, outcome, extension } = line;
      const day = dateOf(line.day);
      return {
        id: sha256Hex(JSON.stringify([device, day, user, kind, target, outcome, extension])),
        ...line,
        day,
      };
    });
  }

  /** False if it was so already. */
  async setDismissed(target: string, dismissed: boolean): Promise<boolean> {
    const change = dismissed
      ? 'INSERT INTO activity_dismissals VALUES ($1) ON CONFLICT DO NOTHING'
      : 'DELETE FROM activity_dismissals WHERE target = $1';
    const changed = await this.database.manager.query<unknown[]>(
      `WITH changed AS (${change} RETURNING target) SELECT * FROM changed`,
      [target],
    );
    return changed.length > 0;
  }

  /** Null where the database is quick: for the whole fleet, which has totals, and for one device. */
  private async partOf(selection: ActivitySelection): Promise<Part | null> {
    const { devices, subjects, isWholeFleet, parameters } = this.scopeOf(selection);
    if (isWholeFleet || selection.device) return null;
    // One JSON value is far cheaper to read than rows.
    const [chosen] = await this.read<{ positions: number[]; blocked: number[]; others: number[] }>(
      `SELECT (SELECT coalesce(json_agg(position), '[]') FROM devices device WHERE ${devices}) AS positions,
         coalesce(json_agg(id) FILTER (WHERE outcome = 'blocked'), '[]') AS blocked,
         coalesce(json_agg(id) FILTER (WHERE outcome <> 'blocked'), '[]') AS others
       FROM (SELECT id, outcome FROM activity_subjects subject WHERE last_day >= :from AND ${subjects}
         LIMIT ${MOST_SUBJECTS_IN_MEMORY}) subject`,
      parameters,
    );
    if (!chosen || chosen.blocked.length + chosen.others.length === MOST_SUBJECTS_IN_MEMORY) return null;
    const { positions, blocked, others } = chosen;
    return { devices: this.cache.of(positions), from: parameters.from, subjects: { blocked, others } };
  }

  /**
   * A condition that the first `places` subjects of the fleet's list pass, and most of the long tail does not. Any
   * `places` subjects set a mark, and one that has too few people in all that is kept cannot reach it in a period.
   */
  private async couldRankWithin(places: number, { subjects, parameters }: Scope): Promise<string> {
    if (places > DEEPEST_SHORTCUT) return EVERY;
    const likeliest = `SELECT id FROM activity_subjects subject WHERE last_day >= :from AND ${subjects}
      ORDER BY users DESC, devices DESC LIMIT ${2 * places}`;
    // One device's row may rank below its number of users, so it sets no mark.
    const [mark] = await this.read<{ users: number; devices: number }>(
      `SELECT users, devices FROM (${fleetSums(`id IN (${likeliest})`)}) sums WHERE devices > 1
       ORDER BY users DESC, devices DESC OFFSET ${places - 1} LIMIT 1`,
      parameters,
    );
    return mark ? `(subject.users, subject.devices) >= (${mark.users}, ${mark.devices})` : EVERY;
  }

  /** SQL for rows of `day, outcome, count` that add up to the selection, from the smallest table that can tell. */
  private dailyCounts(filter: ActivitySelection): string {
    const from = (selection: ActivitySelection, sign = ''): string => {
      const { rows, subjects, isWholeFleet } = this.scopeOf(selection);
      return `SELECT day, outcome, ${sign}count AS count FROM ${isWholeFleet ? 'activity_totals' : 'activity'}
        JOIN activity_subjects subject ON subject.id = subject_id WHERE ${rows} AND ${subjects}`;
    };
    const { rows, subjects, isWholeFleet } = this.scopeOf({ ...filter, dismissed: undefined });
    if (!isWholeFleet || filter.q || filter.onlyNew || filter.dismissed) return from(filter);
    const all = `SELECT day, outcome, count FROM activity_trend subject WHERE ${rows} AND ${subjects}`;
    return filter.dismissed === false ? `${all} UNION ALL ${from({ ...filter, dismissed: true }, '-')}` : all;
  }

  private scopeOf(selection: ActivitySelection): Scope {
    const [ofDevices, deviceParameters] = joined(deviceConditions(selection));
    const [ofSubjects, subjectParameters] = joined(subjectConditions(selection));
    const devices = ofDevices && ` AND device_id IN (SELECT id FROM devices device WHERE ${ofDevices})`;
    return {
      devices: ofDevices,
      rows: `day >= :from${devices}`,
      subjects: ofSubjects || EVERY,
      isWholeFleet: !ofDevices,
      parameters: { ...deviceParameters, ...subjectParameters, from: this.days.first(selection.since) },
    };
  }

  private read<T>(sql: string, parameters: object): Promise<T[]> {
    const { driver } = this.database.manager.dataSource;
    return this.database.scan(() =>
      this.database.manager.query(...driver.escapeQueryWithParameters(sql, parameters)),
    );
  }
}

function deviceConditions({ device, ...filter }: ActivitySelection): Condition[] {
  const conditions = fleetConditions(filter);
  if (device) conditions.push(['device.id = :device', { device }]);
  return conditions;
}

function subjectConditions(selection: ActivitySelection): Condition[] {
  const { q, dismissed, onlyNew } = selection;
  const conditions: Condition[] = [];
  for (const column of ['kind', 'outcome', 'target'] as const) {
    if (selection[column] !== undefined)
      conditions.push([`subject.${column} = :${column}`, { [column]: selection[column] }]);
  }
  if (q) conditions.push(['strpos(subject.target, :q) > 0', { q: q.toLowerCase() }]);
  if (dismissed !== undefined) conditions.push([dismissed ? DISMISSED : `NOT ${DISMISSED}`, {}]);
  if (onlyNew) conditions.push(['subject.first_day >= :from', {}]);
  return conditions;
}
