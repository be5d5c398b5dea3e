import { nextNumber } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database, isOutage } from '../database/database.js';
import { FleetChanges } from './fleet-changes.js';
import { FleetStateRepository, type Moment } from './fleet-state.repository.js';

/**
 * Orders everything that leases are computed from. A change excludes all other changes and all reads, and
 * raises the version past the clock. So `max(version, now)` is higher in any read after a change than in
 * every read before it, on any replica: a sequence made from it never puts an older policy above a newer one.
 */
@Injectable()
export class Fleet {
  private readonly followers: (() => Promise<unknown>)[] = [];
  private followed: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly state: FleetStateRepository,
    private readonly changes: FleetChanges,
  ) {}

  /** Commits `work`, then wakes the polls of one device, or of all when `device` is null. */
  async change<T>(device: string | null, work: (now: Date) => Promise<T>): Promise<T> {
    const committing = this.database.transaction(async () => {
      await this.database.lock('fleet');
      const { version, now } = await this.state.moment();
      await this.catchUp(version);
      const next = nextNumber(version, now);
      await this.state.advance(next, this.changes.noticeFor(device, version, next), device === null);
      return work(now);
    });
    const result = await committing.catch((error: unknown) => {
      // The change may have committed before the connection was lost.
      if (isOutage(error)) this.changes.wake(device);
      throw error;
    });
    this.changes.wake(device);
    return result;
  }

  /** Runs `work` while nothing changes. It writes nothing. */
  read<T>(work: (moment: Moment) => Promise<T>): Promise<T> {
    return this.database.transaction(async () => {
      await this.database.lock('fleet', { shared: true });
      const moment = await this.state.moment();
      await this.catchUp(moment.version);
      return work(moment);
    });
  }

  /**
   * Registers a function that reloads a copy kept in memory. After any change, it runs before the next read or
   * change.
   */
  follow(reload: () => Promise<unknown>): void {
    this.followers.push(reload);
  }

  async catchUp(version: number): Promise<void> {
    if (version === this.followed) return;
    for (const reload of this.followers) await reload();
    this.followed = version;
  }
}
