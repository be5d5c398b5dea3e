import type { LockName } from '@lockstep/model';
import type { DeviceGroup } from './device.repository.js';
import { lockIn } from './lock-summary.js';

export function countOf(groups: readonly DeviceGroup[], keep: (group: DeviceGroup) => boolean): number {
  return groups.filter(keep).reduce((sum, { count }) => sum + count, 0);
}

/** `state` is `STATE` or `STATE:BASIS`, as in the `lock` filter. */
export function countWithLock(groups: readonly DeviceGroup[], name: LockName, state: string): number {
  return countOf(groups, ({ locks }) => lockIn(locks, name).startsWith(state));
}
