import type { Labels } from '@lockstep/model';
import { labelsOfPairs, type SessionsBegun } from '@lockstep/protocol';
import {
  iso,
  labelHistory,
  lastSpanOf,
  selectedSpans,
  type Enrolled,
  type SelectedDevice,
  type Span,
} from '@lockstep/reporting';
import { datedProofs, type RuntimeProof } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { isoTime } from '../../activity/index.js';
import { Database, inMs, pageFrom } from '../../platform/index.js';

/** Labels that a device had before. A trigger on `devices` adds a row at each change. */
@Entity('past_labels')
export class PastLabelsRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'past_labels_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column('jsonb') labels!: Labels;
  @Column('timestamptz') until!: Date;
}

type Placed<Device> = Device & { position: number };
export type ServingDevice = Placed<SelectedDevice>;

export interface Selection extends Span {
  /** Each is `KEY=VALUE`. */
  label?: string[] | undefined;
  /** Whether ephemeral devices are included. */
  pooled?: boolean;
}

const COLUMNS = `position, id, hostname, platform, coalesce(assigned_serial, serial) AS serial, owner,
  ${inMs('enrolled_at')} AS "enrolledMs", ${inMs('revoked_at')} AS "revokedMs", ${inMs('retired_at')} AS "retiredMs"`;

const PAST = 'FROM past_labels WHERE device_id = devices.id';

/** The SQL from `FROM` to `ORDER BY` for the devices that follow `after`, and its parameters. `$2` is `count`. */
function selected(
  after: number,
  count: number,
  { from, to, label = [], pooled }: Selection,
): [string, unknown[]] {
  const wanted = label.map((pair) => JSON.stringify(labelsOfPairs([pair])));
  const matches = wanted.map((_, index) => `labels @> $${index + 5}::jsonb`).join(' AND ');
  return [
    `FROM devices WHERE position > $1::bigint AND enrolled_at < $4 AND (retired_at IS NULL OR retired_at > $3)
       ${matches && `AND (${matches} OR EXISTS (SELECT ${PAST} AND until > $3 AND ${matches}))`}
       ${pooled ? '' : 'AND NOT ephemeral'} ORDER BY position`,
    [after, count, iso(from), iso(to), ...wanted],
  ];
}

/** Plain SQL: a report reads every device, and making entities of them would take most of its time. */
@Injectable()
export class ComplianceRepository {
  constructor(private readonly database: Database) {}

  /**
   * The devices that were in service, and had the labels, at some time in the selection. A page may be short, or
   * empty, before the last.
   */
  async serving(
    after: number,
    limit: number,
    selection: Selection,
  ): Promise<{ rows: ServingDevice[]; next: string | null }> {
    const { label = [] } = selection;
    const [from, parameters] = selected(after, limit + 1, selection);
    const found = await this.database.manager.query<
      (Placed<Enrolled> & { labels: Labels; past: { labels: Labels; until: number }[] | null })[]
    >(
      `SELECT ${COLUMNS}, labels,
         (SELECT json_agg(json_build_object('labels', labels, 'until', ${inMs('until')}) ORDER BY number) ${PAST}) AS past
       ${from} LIMIT $2`,
      parameters,
    );
    const { rows, next } = pageFrom(found, limit, ({ position }) => position);
    const devices = rows.map((row) =>
      Object.assign(row, {
        spans: selectedSpans(labelHistory(row.past ?? [], row.labels), row, selection, label),
      }),
    );
    return { rows: devices.filter(({ spans }) => spans.length > 0), next };
  }

  /** The `next` that `serving` would give now, without its devices. */
  async nextAfter(after: number, limit: number, selection: Selection): Promise<string | undefined> {
    const [from, parameters] = selected(after, limit - 1, selection);
    const [last, beyond] = await this.database.manager.query<{ position: number }[]>(
      `SELECT position ${from} OFFSET $2 LIMIT 2`,
      parameters,
    );
    return last && beyond && String(last.position);
  }

  everyDevice(after: number, take: number): Promise<Placed<Enrolled>[]> {
    return this.database.manager.query(
      `SELECT ${COLUMNS} FROM devices WHERE position > $1::bigint AND NOT ephemeral ORDER BY position LIMIT $2`,
      [after, take],
    );
  }

  /** The proofs that each device had last reported before the end of its spans. */
  async lastProofs(devices: readonly SelectedDevice[]): Promise<Map<string, RuntimeProof[]>> {
    const rows = await this.database.manager.query<
      { id: string; proofs: RuntimeProof[]; ranAt: string[] | null }[]
    >(
      `SELECT id, proofs, (SELECT rerun -> 1 FROM json_array_elements(reruns) WITH ORDINALITY each (rerun, place)
           WHERE (rerun ->> 0)::bigint < ends_ms ORDER BY place DESC LIMIT 1) AS "ranAt"
       FROM unnest($1::uuid[], $2::bigint[]) asked (id, ends_ms), LATERAL (
         SELECT proofs, reruns FROM device_proofs WHERE device_id = id AND ${inMs('reported_at')} < ends_ms
         ORDER BY counter DESC LIMIT 1
       ) latest`,
      [devices.map(({ id }) => id), devices.map((device) => lastSpanOf(device).to)],
    );
    return new Map(
      rows.map(({ id, proofs, ranAt }) => [id, ranAt ? datedProofs({ ranAt }, proofs) : proofs]),
    );
  }

  /**
   * On the days from `first` until before `end`, by the labels that each device had then. A user can name any
   * revision, so those that this server did not make share one row.
   */
  sessionsBegun(first: number, end: number, label: string[]): Promise<SessionsBegun['items']> {
    const wanted = label.map((pair) => JSON.stringify(labelsOfPairs([pair])));
    const labelled = `AND coalesce(
      (SELECT labels FROM past_labels WHERE device_id = devices.id AND until > last_at ORDER BY number LIMIT 1),
      labels) @> ALL ($3::jsonb[])`;
    return this.database.scan(() =>
      this.database.manager.query(
        `SELECT CASE WHEN name IS NOT NULL THEN json_build_object('name', name, 'revision', revision, 'digest', digest)
             END AS policy,
           sum(count)::bigint AS sessions, count(DISTINCT device_id) AS devices,
           ${isoTime('min(first_at)')} AS "firstAt", ${isoTime('max(last_at)')} AS "lastAt"
         FROM (
           SELECT device_id, policy, revision AS number, sum(count) AS count, min(first_at) AS first_at,
             max(last_at) AS last_at
           FROM client_sessions JOIN devices ON devices.id = device_id
           WHERE day >= $1 AND day < $2 AND NOT ephemeral ${label.length > 0 ? labelled : ''} GROUP BY 1, 2, 3
         ) begun LEFT JOIN revisions ON name = begun.policy AND revision = number
         GROUP BY name, revision, digest ORDER BY name, revision`,
        [first, end, ...(label.length > 0 ? [wanted] : [])],
      ),
    );
  }

  /** Oldest first. */
  async twoPersonRuleChanges(): Promise<{ at: number; on: boolean }[]> {
    const events = await this.database.manager.query<{ at: Date; details: { after?: unknown } }[]>(
      `SELECT at, details FROM audit_events WHERE action = 'setting.changed' AND subject = 'twoPersonRule' ORDER BY id`,
    );
    return events.map(({ at, details }) => ({ at: at.getTime(), on: details.after === true }));
  }
}
