import type { Finding, LockName, Scope } from '@lockstep/model';
import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';

/** A device's current findings, to count across the fleet. An entry repeated in one person's projects has one row. */
@Entity('findings')
@Index('findings_common', ['commonId', 'deviceId'])
export class FindingRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'findings_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column('text', { nullable: true }) account!: string | null;
  @Column('text') file!: string;
  @Column('text') scope!: Scope;
  @Column('text') key!: string;
  /** As JSON. Null when the device withheld it. */
  @Column('text', { nullable: true }) value!: string | null;
  @Column('text') effect!: Finding['effect'];
  @Column('text', { nullable: true }) lock!: LockName | null;
  /** Shared by the rows with this key, value and effect. */
  @Column({ type: 'text', name: 'common_id', collation: 'C' }) commonId!: string;
  @Column('text') message!: string;
}
