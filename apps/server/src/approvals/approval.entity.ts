import type { Approval } from '@lockstep/protocol';
import { Column, Entity, Generated, PrimaryColumn, Unique } from 'typeorm';

@Entity('approvals')
@Unique('approvals_position', ['position'])
export class ApprovalRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('integer') @Generated('increment') position!: number;
  @Column('text') kind!: string;
  /** Read only on request: it may hold 16 MiB of policies. */
  @Column('json', { select: false }) request!: object;
  /** Equal for the same request by the same holders against the same state. */
  @Column('text') fingerprint!: string;
  /** An `Assessment` without its sources. */
  @Column('json') assessment!: object;
  /** A `pending` one may have gone stale or expired since it was last tried. */
  @Column('text') state!: Approval['state'];
  @Column('text', { name: 'requested_by' }) requestedBy!: string;
  @Column('json') barred!: string[];
  @Column('timestamptz', { name: 'requested_at' }) requestedAt!: Date;
  @Column('timestamptz', { name: 'expires_at' }) expiresAt!: Date;
  @Column('text', { name: 'decided_by', nullable: true }) decidedBy!: string | null;
  @Column('timestamptz', { name: 'decided_at', nullable: true }) decidedAt!: Date | null;
  @Column('text', { nullable: true }) comment!: string | null;
}

export type ApprovalRecord = Omit<ApprovalRow, 'request'>;
