import { Injectable } from '@nestjs/common';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { Database } from '../database/database.js';

/** One row. Its version rises with every change that a lease depends on. */
@Entity('fleet_state')
export class FleetStateRow {
  @PrimaryColumn('integer') id!: number;
  @Column('bigint') version!: number;
  /** The version of the last change that could concern every device, such as a publish. */
  @Column('bigint', { name: 'fleet_wide_version', default: 0 }) fleetWideVersion!: number;
}

export const CHANNEL = 'lockstep_fleet';

export interface Moment {
  version: number;
  /** By the database's clock, which all replicas share. */
  now: Date;
}

@Injectable()
export class FleetStateRepository {
  constructor(private readonly database: Database) {}

  async moment(): Promise<Moment> {
    const [moment] = await this.database.manager.query<[Moment]>(
      'SELECT version, clock_timestamp() AS now FROM fleet_state',
    );
    return moment;
  }

  /** Other replicas hear `notice` when the transaction commits. */
  async advance(version: number, notice: string, isFleetWide = false): Promise<void> {
    await this.database.manager.query(
      `UPDATE fleet_state SET version = $1, fleet_wide_version = CASE WHEN $2 THEN $1 ELSE fleet_wide_version END
       RETURNING pg_notify($3, $4)`,
      [version, isFleetWide, CHANNEL, notice],
    );
  }
}
