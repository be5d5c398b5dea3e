import { Column, Entity, PrimaryColumn } from 'typeorm';

/** How many devices had each verdict in one minute. */
@Entity('fleet_samples')
export class FleetSampleRow {
  /** The start of the minute, so that replicas store one sample between them. */
  @PrimaryColumn('timestamptz') at!: Date;
  @Column('integer') compliant!: number;
  @Column('integer', { name: 'non_compliant' }) nonCompliant!: number;
  @Column('integer') exempt!: number;
  @Column('integer') unknown!: number;
}
