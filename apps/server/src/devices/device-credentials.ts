import { Injectable } from '@nestjs/common';
import { Contacts } from './contacts.js';
import { deviceRevoked } from './device-problems.js';
import { DeviceRepository, type Bearer } from './device.repository.js';
import { ApiProblem } from '../platform/api-problem.js';
import { Batcher } from '../platform/traffic/batcher.js';

/** Says which device is calling. Nothing is cached: a credential stops working as its replacement commits. */
@Injectable()
export class DeviceCredentials {
  // Every device's call passes here first, so lingering gathers the batches of all that follows too.
  private readonly lookups = new Batcher((hashes: string[]) => this.read(hashes), {
    what: "devices' calls waiting",
    size: 500,
    capacity: 25_000,
    lingerMs: 250,
  });

  constructor(
    private readonly devices: DeviceRepository,
    private readonly contacts: Contacts,
  ) {}

  async deviceWith(hash: string): Promise<string> {
    const device = await this.lookups.ask(hash);
    if (!device) throw new ApiProblem('unauthorized', "The credential is not a device's on this server.");
    this.contacts.note(device.id);
    if (device.revokedAt) throw deviceRevoked(device.revokedAt);
    return device.id;
  }

  private async read(hashes: string[]): Promise<(Bearer | undefined)[]> {
    const byHash = new Map((await this.devices.bearers(hashes)).map((each) => [each.credentialHash, each]));
    return hashes.map((hash) => byHash.get(hash));
  }
}
