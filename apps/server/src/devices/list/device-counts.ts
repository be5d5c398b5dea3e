// The fleet's figures, for the overview and the metrics. They are counted by the list's own filters, so all agree.
import type { LockName } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Assignments, type ActiveRevisions } from '../../policies/index.js';
import { Behind } from '../behind/behind.js';
import { DeviceRepository, type DeviceGroup } from '../records/device.repository.js';
import { lockIn } from '../records/state-columns.js';

@Injectable()
export class DeviceCounts {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly assignments: Assignments,
    private readonly behind: Behind,
  ) {}

  /** From one query, so the parts add up while reports arrive. */
  async at(now: Date): Promise<{ groups: DeviceGroup[]; active: ActiveRevisions }> {
    await this.behind.catchUp();
    const active = await this.assignments.active();
    return { groups: await this.devices.groups({ now, ...active }), active };
  }
}

export function countOf(groups: readonly DeviceGroup[], keep: (group: DeviceGroup) => boolean): number {
  return groups.filter(keep).reduce((sum, { count }) => sum + count, 0);
}

/** `state` is `STATE` or `STATE:BASIS`, as in the `lock` filter. */
export function countWithLock(groups: readonly DeviceGroup[], name: LockName, state: string): number {
  return countOf(groups, ({ locks }) => lockIn(locks, name).startsWith(state));
}
