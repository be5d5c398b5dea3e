import { Injectable } from '@nestjs/common';
import { ServerConfig } from '../config/server-config.js';
import { Fleet } from '../fleet/fleet.js';
import { ThreadBranchRepository } from './thread-branch.repository.js';

/** Carries a webhook's news to devices' polls. It is a hint: a device settles nothing without its own lookup. */
@Injectable()
export class MergeHints {
  private last: Promise<unknown> = Promise.resolve();
  private next: Promise<Set<string>> | undefined;

  constructor(
    private readonly config: ServerConfig,
    private readonly branches: ThreadBranchRepository,
    private readonly fleet: Fleet,
  ) {}

  /** Wakes the devices with a thread on the branch, on every replica, and returns how many. */
  async announce(branch: { repository: string; branch: string }): Promise<number> {
    const devices = await this.branches.devicesOn(branch);
    for (const device of devices)
      await this.fleet.change(device, () => this.branches.announce(device, branch));
    return devices.length;
  }

  /** Polls that wake together share one read, which starts after each of them asked. */
  async waitsFor(device: string): Promise<boolean> {
    if (!this.config.forges.some(({ webhookSecret }) => webhookSecret)) return false;
    this.last = this.next ??= this.last.then(() => {
      this.next = undefined;
      return this.branches.devicesToTell().catch(() => new Set<string>());
    });
    return (await this.next).has(device);
  }

  /** The fields that a poll's reply gains. A hint is given once. */
  async take(device: string): Promise<{ merged?: true }> {
    if (!(await this.waitsFor(device))) return {};
    await this.branches.told(device);
    return { merged: true };
  }
}
