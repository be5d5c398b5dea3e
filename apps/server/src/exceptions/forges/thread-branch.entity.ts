import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';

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
