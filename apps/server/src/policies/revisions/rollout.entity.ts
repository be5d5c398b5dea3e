import type { Rollout, RolloutTerms } from '@lockstep/protocol';
import { Column, Entity, ForeignKey, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { isRevised, type PendingRevision } from './pending-revision.js';
import type { LivePolicy } from './policy.entity.js';

/** Its candidates stay out of `policies` until it completes, so no other publish can build on them. */
@Entity('rollouts')
export class RolloutRow {
  @PrimaryGeneratedColumn() id!: number;
  @Column('text') state!: Rollout['state'];
  @Column('text', { nullable: true }) reason!: string | null;
  /** Of the policies that get a new revision. */
  @Column('text', { array: true }) names!: string[];
  @Column('json') candidates!: PendingRevision[];
  @Column('json') terms!: RolloutTerms;
  /** Counts from 1. */
  @Column('integer') stage!: number;
  @Column('text') author!: string;
  @Column('timestamptz', { name: 'started_at' }) startedAt!: Date;
  @Column('timestamptz', { name: 'soak_ends_at', nullable: true }) soakEndsAt!: Date | null;
  @Column('timestamptz', { name: 'ended_at', nullable: true }) endedAt!: Date | null;
}

/** A device that a rollout has moved. It stays moved until the rollout ends. */
@Entity('rollout_devices')
export class RolloutDeviceRow {
  @PrimaryColumn('integer', { name: 'rollout_id' })
  @ForeignKey('rollouts', { name: 'rollout_devices_rollout' })
  rolloutId!: number;
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'rollout_devices_device' })
  deviceId!: string;
  @Column('integer') stage!: number;
  @Column('timestamptz', { name: 'moved_at' }) movedAt!: Date;
  /** The symptoms that it had before it moved, or when someone resumed after a halt. */
  @Column('json') excused!: string[];
}

export function stagedPolicies({ candidates, startedAt }: RolloutRow): LivePolicy[] {
  return candidates.filter(isRevised).map((candidate) => ({ ...candidate, publishedAt: startedAt }));
}
