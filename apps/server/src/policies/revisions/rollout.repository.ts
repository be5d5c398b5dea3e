import type { Rollout, RolloutTerms } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import {
  ArrayContains,
  Column,
  Entity,
  ForeignKey,
  Index,
  LessThan,
  PrimaryColumn,
  PrimaryGeneratedColumn,
} from 'typeorm';
import { Database } from '../../platform/index.js';
import { ACTIVE_DEVICE, type ActiveDevice } from './audience.repository.js';
import { isRevised, type LivePolicy, type PendingRevision } from './policy.entity.js';

/** Its candidates stay out of `policies` until it completes, so no other publish can build on them. */
@Entity('rollouts')
@Index('rollouts_open', ['id'], { where: 'ended_at IS NULL' })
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
@Index('rollout_devices_of_device', ['deviceId'])
export class RolloutDeviceRow {
  @PrimaryColumn('integer', { name: 'rollout_id' })
  @ForeignKey('rollouts', { name: 'rollout_devices_rollout' })
  rolloutId!: number;
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'rollout_devices_device' })
  deviceId!: string;
  @Column('integer') stage!: number;
  @Column('timestamptz', { name: 'moved_at' }) movedAt!: Date;
  /**
   * Symptoms that do not count against the rollout: those from before the device moved, or present when a halt was
   * resumed.
   */
  @Column('json') excused!: string[];
}

export function stagedPolicies({ candidates, startedAt }: RolloutRow): LivePolicy[] {
  return candidates.filter(isRevised).map((candidate) => ({ ...candidate, publishedAt: startedAt }));
}

export type MovedDevice = ActiveDevice & Pick<RolloutDeviceRow, 'stage' | 'excused'>;

@Injectable()
export class RolloutRepository {
  constructor(private readonly database: Database) {}

  open(): Promise<RolloutRow[]> {
    return this.database.manager.query(
      `SELECT id, state, reason, names, candidates, terms, stage, author, started_at AS "startedAt",
         soak_ends_at AS "soakEndsAt", ended_at AS "endedAt"
       FROM rollouts WHERE ended_at IS NULL ORDER BY id`,
    );
  }

  find(id: number): Promise<RolloutRow | null> {
    return this.database.manager.findOneBy(RolloutRow, { id });
  }

  /** Newest first, from below the id `before`, or from the top when that is 0. */
  page(before: number, take: number, policy: string | undefined): Promise<RolloutRow[]> {
    const where = {
      ...(before > 0 && { id: LessThan(Math.min(before, 2 ** 31 - 1)) }),
      ...(policy !== undefined && { names: ArrayContains([policy]) }),
    };
    return this.database.manager.find(RolloutRow, { where, order: { id: 'DESC' }, take });
  }

  add(rollout: Omit<RolloutRow, 'id'>): Promise<RolloutRow> {
    return this.database.manager.save(RolloutRow, rollout);
  }

  async update(rollout: RolloutRow, change: Partial<RolloutRow>): Promise<RolloutRow> {
    await this.database.manager.update(RolloutRow, { id: rollout.id }, change);
    return Object.assign(new RolloutRow(), rollout, change);
  }

  /** Returns their ids. */
  async pauseRunning(reason: string): Promise<number[]> {
    const [paused] = await this.database.manager.query<[{ id: number }[], number]>(
      "UPDATE rollouts SET state = 'paused', reason = $1, soak_ends_at = NULL WHERE state = 'running' RETURNING id",
      [reason],
    );
    return paused.map(({ id }) => id);
  }

  async movesOf(deviceIds: string[], rolloutIds: number[]): Promise<Map<string, number[]>> {
    const rows = await this.database.manager.query<{ id: string; rollouts: number[] }[]>(
      `SELECT device_id AS id, array_agg(rollout_id) AS rollouts FROM rollout_devices
       WHERE rollout_id = ANY($1) AND device_id = ANY($2) GROUP BY device_id`,
      [rolloutIds, deviceIds],
    );
    return new Map(rows.map(({ id, rollouts }) => [id, rollouts]));
  }

  /** Revoked devices are left out, here and below. */
  moved(id: number): Promise<MovedDevice[]> {
    return this.database.manager.query(
      `SELECT ${ACTIVE_DEVICE}, stage, excused FROM rollout_devices JOIN devices ON id = device_id
       WHERE rollout_id = $1 AND revoked_at IS NULL ORDER BY id`,
      [id],
    );
  }

  /**
   * The next devices to move. Those that reported lately come first, since only they can show how it went; then by
   * id, which is random.
   */
  nextInLine(id: number, labelSets: object[], heardSince: Date, take: number): Promise<ActiveDevice[]> {
    return this.database.manager.query(
      `SELECT ${ACTIVE_DEVICE} FROM devices
       WHERE revoked_at IS NULL AND labels IN (SELECT jsonb_array_elements($2::jsonb))
         AND NOT EXISTS (SELECT FROM rollout_devices WHERE rollout_id = $1 AND device_id = id)
       ORDER BY (reported_at > $3) IS TRUE DESC, id LIMIT $4`,
      [id, JSON.stringify(labelSets), heardSince, take],
    );
  }

  move(rows: Pick<RolloutDeviceRow, keyof RolloutDeviceRow>[]): Promise<void> {
    return this.database.insertAll(RolloutDeviceRow, rows);
  }

  async excuse(rolloutId: number, deviceId: string, excused: string[]): Promise<void> {
    await this.database.manager.update(RolloutDeviceRow, { rolloutId, deviceId }, { excused });
  }
}
