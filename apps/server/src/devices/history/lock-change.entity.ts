import type { LockChange } from '@lockstep/protocol';
import type { Lock, LockName, LockState } from '@lockstep/model';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';

/** A lock is in this state from `at` until its next change. The lapse after the last report has no row. */
@Entity('lock_changes')
export class LockChangeRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'lock_changes_device' })
  deviceId!: string;
  /** Counts from 1 for each device. `at` never falls as it rises. */
  @PrimaryColumn('integer') number!: number;
  @Column('text') lock!: LockName;
  @Column('text') state!: LockState;
  @Column('text', { nullable: true }) basis!: Lock['basis'];
  @Column('text') reason!: string;
  @Column('json', { nullable: true }) before!: LockChange['before'];
  @Column('text') cause!: LockChange['cause'];
  @Column('timestamptz') at!: Date;
  @Column('timestamptz', { name: 'received_at', nullable: true }) receivedAt!: Date | null;
  /** The signed report that shows it. */
  @Column('bigint', { name: 'report_counter', nullable: true }) reportCounter!: number | null;
}
