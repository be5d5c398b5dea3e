import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** A branch that one of a device's threads is on. */
@Entity('thread_branches')
@Index('thread_branches_branch', ['repository', 'branch'])
@Index('thread_branches_announced', ['deviceId'], { where: 'announced' })
export class ThreadBranchRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'thread_branches_device' })
  deviceId!: string;
  @PrimaryColumn('text') repository!: string;
  @PrimaryColumn('text') branch!: string;
  /** A webhook has said that its pull request ended, and the device has not heard yet. */
  @Column('boolean') announced!: boolean;
}

type Branch = Pick<ThreadBranchRow, 'repository' | 'branch'>;

@Injectable()
export class ThreadBranchRepository {
  constructor(private readonly database: Database) {}

  async replace(device: string, branches: readonly Branch[]): Promise<void> {
    await this.database.manager.query(
      `WITH declared (repository, branch) AS (SELECT DISTINCT * FROM unnest($2::text[], $3::text[])),
       dropped AS (
         DELETE FROM thread_branches WHERE device_id = $1 AND (repository, branch) NOT IN (SELECT * FROM declared)
       )
       INSERT INTO thread_branches SELECT $1, repository, branch, false FROM declared ON CONFLICT DO NOTHING`,
      [device, branches.map(({ repository }) => repository), branches.map(({ branch }) => branch)],
    );
  }

  has(deviceId: string, { repository, branch }: Branch): Promise<boolean> {
    return this.database.manager.existsBy(ThreadBranchRow, { deviceId, repository, branch });
  }

  async devicesOn({ repository, branch }: Branch): Promise<string[]> {
    const rows = await this.database.manager.findBy(ThreadBranchRow, { repository, branch });
    return rows.map(({ deviceId }) => deviceId);
  }

  async announce(deviceId: string, { repository, branch }: Branch): Promise<void> {
    await this.database.manager.update(
      ThreadBranchRow,
      { deviceId, repository, branch },
      { announced: true },
    );
  }

  /** Clears the announcements that wait for these devices, and returns the devices that had any. */
  async tell(devices: string[]): Promise<Set<string>> {
    const rows = await this.database.manager.query<{ id: string }[]>(
      `WITH told AS (UPDATE thread_branches SET announced = false WHERE announced AND device_id = ANY($1) RETURNING device_id)
       SELECT device_id AS id FROM told`,
      [devices],
    );
    return new Set(rows.map(({ id }) => id));
  }
}
