import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One row. Its version rises with every change that a lease depends on. */
@Entity('fleet_state')
export class FleetStateRow {
  @PrimaryColumn('integer') id!: number;
  @Column('bigint') version!: number;
}
