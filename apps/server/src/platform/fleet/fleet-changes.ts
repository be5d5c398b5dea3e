import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { allowHeapBurst } from '../heap.js';

/** How many devices are woken in one turn of the event loop. */
const SLICE = 500;

/**
 * Wakes the long polls that wait on this replica when something may have changed. They then read the database
 * again.
 */
@Injectable()
export class FleetChanges {
  /** True once the server is stopping, when no poll may wait any longer. */
  closed = false;
  /** The version of the fleet up to which every change has woken its polls. */
  heard = 0;
  private readonly replica = randomUUID();
  private readonly watchers = new Map<string, Set<() => void>>();

  /** How many devices have a poll open here. */
  get waiting(): number {
    return this.watchers.size;
  }

  /** Returns the function that ends the watch. */
  watch(device: string, listener: () => void): () => void {
    const listeners = this.watchers.get(device) ?? new Set();
    this.watchers.set(device, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.watchers.delete(device);
    };
  }

  /** Null wakes every device. */
  wake(device: string | null): void {
    const groups = device === null ? [...this.watchers.values()] : [this.watchers.get(device) ?? []];
    if (groups.length > SLICE) allowHeapBurst();
    const wakeFrom = (first: number): void => {
      for (const listeners of groups.slice(first, first + SLICE))
        for (const listener of listeners) listener();
      if (first + SLICE < groups.length) setImmediate(wakeFrom, first + SLICE);
    };
    wakeFrom(0);
  }

  /** The notice that tells other replicas of a change from one version to the next. They pass it to `hear`. */
  noticeFor(device: string | null, from: number, to: number): string {
    return [this.replica, device ?? '', from, to].join(' ');
  }

  /**
   * Notices arrive in order. One that does not follow the last means that a notice was lost, so every poll is
   * woken.
   */
  hear(notice: string): void {
    const [replica, device, from, to] = notice.split(' ');
    if (Number(from) !== this.heard) this.wake(null);
    else if (replica !== this.replica) this.wake(device || null);
    if (to) this.heard = Number(to);
  }

  /** Call it when the database is found at `version` and no notice announced that. */
  missed(version: number): void {
    this.heard = version;
    this.wake(null);
  }

  close(): void {
    this.closed = true;
    this.wake(null);
  }
}
