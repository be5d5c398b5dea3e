import { Injectable } from '@nestjs/common';
import { DeviceRepository, type DeviceStanding } from '../devices/device.repository.js';
import { ExceptionRepository, type Leased } from '../exceptions/exception.repository.js';
import type { Moment } from '../fleet/fleet-state.repository.js';
import { Fleet } from '../fleet/fleet.js';
import { assign, type Assignment } from '../policies/assignment.js';
import { Assignments } from '../policies/assignments.js';
import { PolicyRepository } from '../policies/policy.repository.js';
import { Catalogue } from './catalogue.js';

/** Also how many polls are answered between two turns of the event loop, when a publish wakes them all. */
const BATCH_SIZE = 250;

type AssignedDevice = DeviceStanding & Assignment & { leased: Leased | undefined };

export interface Standing extends Moment {
  device: AssignedDevice | undefined;
  catalogue: Catalogue;
}

interface Question {
  id: string;
  resolve: (standing: Standing) => void;
  reject: (error: unknown) => void;
}

/** Reads what leases are computed from, for many devices at a time. */
@Injectable()
export class Standings {
  private readonly waiting: Question[] = [];
  private reading = false;
  private catalogue: Catalogue | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly devices: DeviceRepository,
    private readonly policies: PolicyRepository,
    private readonly assignments: Assignments,
    private readonly exceptions: ExceptionRepository,
  ) {}

  /** The read starts after this call, so it is no older than any lease that the device already holds. */
  of(id: string): Promise<Standing> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ id, resolve, reject });
      if (!this.reading) void this.answerAll();
    });
  }

  private async answerAll(): Promise<void> {
    this.reading = true;
    while (this.waiting.length > 0) {
      const batch = this.waiting.splice(0, BATCH_SIZE);
      try {
        const { devices, ...shared } = await this.read(batch.map(({ id }) => id));
        for (const { id, resolve } of batch) resolve({ ...shared, device: devices.get(id) });
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.reading = false;
  }

  private read(ids: string[]): Promise<Omit<Standing, 'device'> & { devices: Map<string, AssignedDevice> }> {
    return this.fleet.read(async (moment) => {
      if (this.catalogue?.version !== moment.version) {
        this.catalogue = new Catalogue(moment.version, await this.assignments.lineup(), this.policies);
      }
      const { lineup } = this.catalogue;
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
      return { ...moment, catalogue: this.catalogue, devices };
    });
  }
}
