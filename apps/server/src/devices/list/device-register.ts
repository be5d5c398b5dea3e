import type { Device, DeviceDetails } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { Database, Fleet, invalidField } from '../../platform/index.js';
import { noSuchDevice } from '../records/device-problems.js';
import type { DeviceRecord } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { Devices } from './devices.js';

/** What administrators record of a device for reports: its owner, its serial number, its retirement, and that its copies are gone. */
@Injectable()
export class DeviceRegister {
  constructor(
    private readonly database: Database,
    private readonly records: DeviceRepository,
    private readonly devices: Devices,
    private readonly fleet: Fleet,
    private readonly audit: AuditRepository,
  ) {}

  async set(id: string, given: DeviceDetails, actor: string): Promise<Device> {
    await this.database.transaction(async () => {
      const device = await this.hold(id);
      const before = { owner: device.owner, serial: device.assignedSerial };
      const { owner = before.owner, serial = before.serial } = given;
      if (owner === before.owner && serial === before.serial) return;
      await this.records.update(id, { owner, assignedSerial: serial });
      const details = { before, after: { owner, serial } };
      await this.audit.record({ actor, action: 'device.described', subject: device.id, details });
    });
    return this.devices.show(id);
  }

  /** It revokes too: a device that could still report would be in use and in no report. */
  async retire(id: string, at: Date | undefined, actor: string): Promise<Device> {
    await this.fleet.change(id.toLowerCase(), async (now) => {
      const device = await this.hold(id);
      const retiredAt = at ?? device.retiredAt ?? now;
      if (retiredAt.getTime() === device.retiredAt?.getTime()) return;
      if (at) checkDate(device, at, now);
      await this.records.update(id, { retiredAt, revokedAt: device.revokedAt ?? now });
      const details = {
        hostname: device.hostname,
        before: device.retiredAt?.toISOString() ?? null,
        after: retiredAt.toISOString(),
      };
      await this.audit.record({ actor, action: 'device.retired', subject: device.id, details });
    });
    return this.devices.show(id);
  }

  /** A copy that still uses the key raises the flag again. */
  async clearClone(id: string, actor: string): Promise<Device> {
    await this.database.transaction(async () => {
      const { id: subject, hostname, cloneReason } = await this.hold(id);
      if (cloneReason === null) return;
      await this.records.update(id, { cloneReason: null, cloneClearedAt: new Date() });
      await this.audit.record({ actor, action: 'device.clone-cleared', subject, details: { hostname } });
    });
    return this.devices.show(id);
  }

  private async hold(id: string): Promise<DeviceRecord> {
    const device = await this.records.lock({ id });
    if (!device) throw noSuchDevice(id);
    return device;
  }
}

function checkDate({ enrolledAt, reportedAt }: DeviceRecord, at: Date, now: Date): void {
  if (at > now) throw invalidField('body.at', 'a retirement cannot lie in the future');
  if (at < enrolledAt)
    throw invalidField('body.at', `the device enrolled later, at ${enrolledAt.toISOString()}`);
  // Stops a backdated retirement from taking lapses out of reports.
  if (reportedAt && at < reportedAt)
    throw invalidField('body.at', `the device still reported at ${reportedAt.toISOString()}`);
}
