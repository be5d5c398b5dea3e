import { Injectable } from '@nestjs/common';
import { DeviceRepository, type DeviceLeaseFields } from '../devices/index.js';
import { ExceptionRepository, type LeasedExceptions } from '../exceptions/index.js';
import { Batcher, Fleet, ServerConfig, type Moment } from '../platform/index.js';
import { assign, Assignments, PolicyRepository, type Assignment } from '../policies/index.js';
import { RevisionCache } from './revision-cache.js';

const BATCH_SIZE = 500;
/** How many new polls may wait for a read, on top of the parked polls, all of which a publish wakes. */
const NEW_POLLS_WAITING = 25_000;

type AssignedDevice = DeviceLeaseFields & Assignment & { leased: LeasedExceptions | undefined };

/** Everything that one device's lease is computed from, read at one moment. */
export interface LeaseInput extends Moment {
  device: AssignedDevice | undefined;
  cache: RevisionCache;
}

/** Reads what leases are computed from, for many devices at a time. */
@Injectable()
export class LeaseInputReader {
  private readonly reads: Batcher<string, LeaseInput>;
  private cache: RevisionCache | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly devices: DeviceRepository,
    private readonly policies: PolicyRepository,
    private readonly assignments: Assignments,
    private readonly exceptions: ExceptionRepository,
    { maxPolls }: ServerConfig,
  ) {
    const rules = { what: 'polls waiting', size: BATCH_SIZE, capacity: maxPolls + NEW_POLLS_WAITING };
    this.reads = new Batcher((ids) => this.read(ids), rules);
  }

  /** The read starts after this call, so it is no older than any lease that the device already holds. */
  of(id: string): Promise<LeaseInput> {
    return this.reads.ask(id);
  }

  private read(ids: string[]): Promise<LeaseInput[]> {
    return this.fleet.read(async (moment) => {
      if (this.cache?.version !== moment.version) {
        this.cache = new RevisionCache(moment.version, await this.assignments.active(), this.policies);
      }
      const { cache } = this;
      const { active } = cache;
      const movedBy = await this.assignments.moves(ids, active);
      const leased = await this.exceptions.leased(ids, moment.now);
      const devices = new Map(
        (await this.devices.leaseFields(ids)).map((device) => [
          device.id,
          {
            ...device,
            ...assign(active, device.labels, movedBy.get(device.id)),
            leased: leased.get(device.id),
          },
        ]),
      );
      const { version, now } = moment;
      return ids.map((id) => ({ version, now, cache, device: devices.get(id) }));
    });
  }
}
