import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ApiProblem, Batcher, bearerOf, hashOfSecret, precedence } from '../../platform/index.js';
import { Contacts } from './contacts.js';
import { deviceRevoked } from './device-problems.js';
import { DeviceRepository, type Bearer } from './device.repository.js';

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

  /** Failures are not rate-limited: an agent renews its credential on this refusal, as a whole fleet may after a restore. */
  async authenticate({ headers }: FastifyRequest): Promise<string> {
    const device = await this.lookups.ask(hashOfSecret(bearerOf(headers)));
    if (!device) throw new ApiProblem('unauthorized', "The credential is not a device's on this server.");
    this.contacts.note(device.id);
    if (device.revokedAt) throw deviceRevoked(device.revokedAt);
    return device.id;
  }

  private async read(hashes: string[]): Promise<(Bearer | undefined)[]> {
    // A publish's leases go out before the reports and the new polls that they cause.
    await precedence.leases.giveWay();
    const byHash = new Map((await this.devices.bearers(hashes)).map((each) => [each.credentialHash, each]));
    return hashes.map((hash) => byHash.get(hash));
  }
}
