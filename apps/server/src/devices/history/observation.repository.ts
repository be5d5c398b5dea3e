import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';
import { boundsOf, type Facts, type Observation, type Stretch } from './observation.js';

@Entity('observations')
export class ObservationRow implements Observation {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'observations_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column('json') facts!: Facts;
  @Column('json') cover!: Stretch[];
  @Column('bigint', { name: 'lease_ends_ms', nullable: true }) leaseEndsMs!: number | null;
  @Column('bigint', { name: 'reported_ms' }) reportedMs!: number;
  /** This and the next repeat the ends of `cover`, for queries. */
  @Column('bigint', { name: 'starts_ms' }) startsMs!: number;
  @Column('bigint', { name: 'ends_ms' }) endsMs!: number;
}

export type Observed = Pick<Observation, 'facts' | 'cover' | 'leaseEndsMs'>;

@Injectable()
export class ObservationRepository {
  constructor(private readonly database: Database) {}

  /** Each device's newest. */
  async last(deviceIds: string[]): Promise<Map<string, Observation>> {
    const rows = await this.database.manager.query<(Observation & { id: string })[]>(
      `SELECT id, number, facts, cover, lease_ends_ms AS "leaseEndsMs", reported_ms AS "reportedMs"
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

  /** Each device's observations that touch the time, in order. */
  async during(deviceIds: string[], fromMs: number, toMs: number): Promise<Map<string, Observed[]>> {
    const rows = await this.database.manager.query<
      (Omit<Observed, 'facts'> & { id: string; facts: string })[]
    >(
      `SELECT device_id AS id, facts::text, cover, lease_ends_ms AS "leaseEndsMs" FROM observations
       WHERE device_id = ANY($1) AND ends_ms >= $2 AND starts_ms < $3 ORDER BY device_id, number`,
      [deviceIds, fromMs, toMs],
    );
    const byDevice = new Map(deviceIds.map((id): [string, Observed[]] => [id, []]));
    // Most of a fleet says the same, so each text is parsed once.
    const parsed = new Map<string, Facts>();
    for (const { id, facts: text, cover, leaseEndsMs } of rows) {
      let facts = parsed.get(text);
      if (!facts) parsed.set(text, (facts = JSON.parse(text) as Facts));
      byDevice.get(id)?.push({ facts, cover, leaseEndsMs });
    }
    return byDevice;
  }
}
