import {
  boundsOf,
  observedOf,
  type Facts,
  type Observation,
  type Observed,
  type Stretch,
} from '@lockstep/reporting';
import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

@Entity('observations')
export class ObservationRow implements Observation {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'observations_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column('json') facts!: Facts;
  @Column('json') reasons!: Observation['reasons'];
  @Column('json') cover!: Stretch[];
  @Column('json') behind!: Observation['behind'];
  @Column('json', { default: [] }) gaps!: Observation['gaps'];
  @Column('bigint', { name: 'lease_ends_ms', nullable: true }) leaseEndsMs!: number | null;
  @Column('bigint', { name: 'reported_ms' }) reportedMs!: number;
  /** This and the next repeat the ends of `cover`, for queries. */
  @Column('bigint', { name: 'starts_ms' }) startsMs!: number;
  @Column('bigint', { name: 'ends_ms' }) endsMs!: number;
}

const COLUMNS =
  'number, facts, reasons, cover, behind, gaps, lease_ends_ms AS "leaseEndsMs", reported_ms AS "reportedMs"';

@Injectable()
export class ObservationRepository {
  constructor(private readonly database: Database) {}

  /** Each device's newest. */
  async last(deviceIds: string[]): Promise<Map<string, Observation>> {
    const rows = await this.database.manager.query<(Observation & { id: string })[]>(
      `SELECT id, ${COLUMNS}
       FROM unnest($1::uuid[]) id,
         LATERAL (SELECT * FROM observations WHERE device_id = id ORDER BY number DESC LIMIT 1) newest`,
      [deviceIds],
    );
    return new Map(rows.map(({ id, ...last }) => [id, last]));
  }

  put(byDevice: readonly [deviceId: string, observations: Observation[]][]): Promise<void> {
    const rows = byDevice.flatMap(([deviceId, observations]) =>
      observations.map((each) => ({ ...each, ...boundsOf(each), deviceId })),
    );
    return this.database.upsertAll(ObservationRow, rows);
  }

  /** Writes `behind` alone. */
  putBehind(byDevice: readonly (readonly [deviceId: string, observation: Observation])[]): Promise<void> {
    const rows = byDevice.map(([deviceId, { number, behind }]) => ({ deviceId, number, behind }));
    return this.database.updateAll(ObservationRow, rows);
  }

  /** In order, from the one that is numbered `first`, or the next that is kept. */
  from(deviceId: string, first: number, take: number): Promise<Observation[]> {
    return this.database.manager.query(
      `SELECT ${COLUMNS} FROM observations WHERE device_id = $1 AND number >= $2::bigint ORDER BY number LIMIT $3`,
      [deviceId, first, take],
    );
  }

  /** The newest, in order. */
  async latest(deviceId: string, take: number): Promise<Observation[]> {
    const rows = await this.database.manager.query<Observation[]>(
      `SELECT ${COLUMNS} FROM observations WHERE device_id = $1 ORDER BY number DESC LIMIT $2`,
      [deviceId, take],
    );
    return rows.reverse();
  }

  /** In order: the last that starts by `time`, and all after it. */
  since(deviceId: string, time: number): Promise<Observation[]> {
    return this.database.manager.query(
      `SELECT ${COLUMNS} FROM observations WHERE device_id = $1 AND number >= (
         SELECT coalesce(max(number), 0) FROM observations WHERE device_id = $1 AND starts_ms <= $2)
       ORDER BY number`,
      [deviceId, time],
    );
  }

  /** The time before which the retention has removed observations. */
  async prunedBefore(): Promise<number> {
    const [{ at }] = await this.database.manager.query<[{ at: Date }]>(
      'SELECT pruned_before AS at FROM retention',
    );
    return at.getTime();
  }

  /** Each device's observations that touch the time, in order. */
  async during(deviceIds: string[], fromMs: number, toMs: number): Promise<Map<string, Observed[]>> {
    const { facts, byDevice } = await this.storedDuring(deviceIds, fromMs, toMs);
    return new Map(
      deviceIds.map((id, index) => [
        id,
        byDevice[index]?.map(([at, times]) => observedOf(facts[at], times)) ?? [],
      ]),
    );
  }

  /** The same in the order of `deviceIds`, with each set of facts once and the times still as text: see `observedOf`. */
  async storedDuring(
    deviceIds: string[],
    fromMs: number,
    toMs: number,
  ): Promise<{ facts: Facts[]; byDevice: [facts: number, times: string][][] }> {
    // OFFSET keeps the planner to one look-up for each device.
    const rows = await this.database.manager.query<{ device: number; facts: string; times: string }[]>(
      `SELECT device::integer, facts::text,
         concat('[', cover, ',', behind, ',', gaps, ',', coalesce(lease_ends_ms::text, 'null'), ']') AS times
       FROM unnest($1::uuid[]) WITH ORDINALITY asked (id, device), LATERAL (
         SELECT * FROM observations WHERE device_id = id AND ends_ms >= $2 AND starts_ms < $3 OFFSET 0) own
       ORDER BY device, number`,
      [deviceIds, fromMs, toMs],
    );
    const byDevice = deviceIds.map((): [number, string][] => []);
    const places = new Map<string, number>();
    for (const { device, facts, times } of rows) {
      let place = places.get(facts);
      if (place === undefined) places.set(facts, (place = places.size));
      byDevice[device - 1]?.push([place, times]);
    }
    return { facts: Array.from(places.keys(), (text) => JSON.parse(text) as Facts), byDevice };
  }
}
