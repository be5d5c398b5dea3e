import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';

/** Tells this replica's parked polls that something may have changed. They then read the database again. */
@Injectable()
export class FleetChanges {
  /** True once the server is stopping, when no poll may wait any longer. */
  closed = false;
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
    const groups = device === null ? this.watchers.values() : [this.watchers.get(device) ?? []];
    for (const listeners of groups) for (const listener of listeners) listener();
  }

  /** What to send to other replicas, whose `hear` takes it. */
  noticeFor(device: string | null): string {
    return `${this.replica} ${device ?? ''}`;
  }

  hear(notice: string): void {
    const [replica, device] = notice.split(' ');
    if (replica !== this.replica) this.wake(device || null);
  }

  close(): void {
    this.closed = true;
    this.wake(null);
  }
}
