import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import type { Facts, Observation, Stretch } from './observation.js';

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
