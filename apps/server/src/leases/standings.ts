import { Injectable } from '@nestjs/common';
import { DeviceRepository, type DeviceStanding } from '../devices/index.js';
import { ExceptionRepository, type Leased } from '../exceptions/index.js';
import { Batcher, Fleet, ServerConfig, type Moment } from '../platform/index.js';
import { assign, Assignments, PolicyRepository, type Assignment } from '../policies/index.js';
import { Catalogue } from './catalogue.js';

const BATCH_SIZE = 500;
/** Beside the parked polls, all of which a publish wakes. */
const NEW_POLLS_WAITING = 25_000;

type AssignedDevice = DeviceStanding & Assignment & { leased: Leased | undefined };

export interface Standing extends Moment {
  device: AssignedDevice | undefined;
  catalogue: Catalogue;
}

/** Reads what leases are computed from, for many devices at a time. */
@Injectable()
export class Standings {
  private readonly reads: Batcher<string, Standing>;
  private catalogue: Catalogue | undefined;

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
  of(id: string): Promise<Standing> {
    return this.reads.ask(id);
  }

  private read(ids: string[]): Promise<Standing[]> {
    return this.fleet.read(async (moment) => {
      if (this.catalogue?.version !== moment.version) {
        this.catalogue = new Catalogue(moment.version, await this.assignments.lineup(), this.policies);
      }
      const { catalogue } = this;
      const { lineup } = catalogue;
      const movedBy = await this.assignments.moves(ids, lineup);
      const leased = await this.exceptions.leased(ids, moment.now);
      const devices = new Map(
        (await this.devices.standings(ids)).map((device) => [
          device.id,
          {
            ...device,
            ...assign(lineup, device.labels, movedBy.get(device.id)),
            leased: leased.get(device.id),
          },
        ]),
      );
      const { version, now } = moment;
      return ids.map((id) => ({ version, now, catalogue, device: devices.get(id) }));
    });
  }
}
