import type { Exception } from '@lockstep/protocol';
import { Column, Entity, ForeignKey, Generated, Index, PrimaryColumn, Unique } from 'typeorm';

/** A request, and the exception that it becomes. */
@Entity('exceptions')
@Unique('exceptions_position', ['position'])
@Index('exceptions_of_device', ['deviceId'])
@Index('exceptions_state', ['state'])
export class ExceptionRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('integer') @Generated('increment') position!: number;
  @Column('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'exceptions_device' })
  deviceId!: string;
  @Column('text') kind!: Exception['kind'];
  @Column('text') value!: string;
  @Column('text') opens!: string;
  @Column('json') notes!: string[];
  @Column('text') reason!: string;
  @Column('integer') seconds!: number;
  @Column('text', { name: 'account' }) user!: string;
  /** The device's owner when it was asked for, so that handing the device on lets nobody approve their own. */
  @Column('text', { name: 'owner_then', nullable: true }) ownerThen!: string | null;
  @Column('json', { nullable: true }) thread!: Exception['thread'];
  @Column('text') state!: Exception['state'];
  @Column('timestamptz', { name: 'requested_at' }) requestedAt!: Date;
  /** The first approval. */
  @Column('timestamptz', { name: 'approved_at', nullable: true }) approvedAt!: Date | null;
  /** Who last approved or renewed it. */
  @Column('text', { name: 'approved_by', nullable: true }) approvedBy!: string | null;
  @Column('timestamptz', { name: 'expires_at', nullable: true }) expiresAt!: Date | null;
  @Column('timestamptz', { name: 'ended_at', nullable: true }) endedAt!: Date | null;
  @Column('text', { name: 'decided_by', nullable: true }) decidedBy!: string | null;
  @Column('text', { nullable: true }) comment!: string | null;
  /** Rises past the clock with each change after the request. A device's sum is the stamp in its lease. */
  @Column('bigint') changed!: number;
}
