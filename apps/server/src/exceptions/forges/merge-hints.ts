import { Injectable } from '@nestjs/common';
import { Batcher, Fleet, ServerConfig } from '../../platform/index.js';
import { ThreadBranchRepository } from './thread-branch.repository.js';

/**
 * Tells a device's poll that a pull request of one of its threads has ended. It is only a hint: the device looks
 * the pull request up itself before it settles anything.
 */
@Injectable()
export class MergeHints {
  private readonly takings = new Batcher((devices: string[]) => this.takeAll(devices), {
    what: 'polls waiting',
    size: 1000,
    capacity: Infinity,
  });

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

  /** Whether a hint waited for the device. It is given once. */
  async take(device: string): Promise<boolean> {
    if (!this.config.forges.some(({ webhookSecret }) => webhookSecret)) return false;
    // A hint that cannot be read now stays for the next poll.
    return this.takings.ask(device).catch(() => false);
  }

  private async takeAll(devices: string[]): Promise<boolean[]> {
    const told = await this.branches.tell(devices);
    return devices.map((device) => told.has(device));
  }
}
