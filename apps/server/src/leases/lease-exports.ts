import type { offlineRoutes, ResponseOf } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { DeviceRepository, noSuchDevice } from '../devices/index.js';
import { ApiProblem, Database } from '../platform/index.js';
import { Leases } from './leases.js';

/** Leases for devices with no network. None leaves before its audit event is committed. */
@Injectable()
export class LeaseExports {
  constructor(
    private readonly database: Database,
    private readonly devices: DeviceRepository,
    private readonly leases: Leases,
    private readonly audit: AuditRepository,
  ) {}

  async export(
    id: string,
    seconds: number | undefined,
    actor: string,
  ): Promise<ResponseOf<typeof offlineRoutes.export>> {
    const device = await this.devices.find(id);
    if (!device) throw noSuchDevice(id);
    const { id: subject, hostname } = device;
    const exported = await this.leases.offlineOffer(device, seconds && seconds * 1000);
    if (!exported)
      throw new ApiProblem(
        'nothing-to-export',
        `No policy matches device ${subject}. Label it or publish one.`,
      );
    const { offer, policy, expiresAt } = exported;
    await this.database.transaction(() =>
      this.audit.record({
        actor,
        action: 'device.exported',
        subject,
        details: { hostname, policy, expiresAt },
      }),
    );
    return { file: { type: 'lockstep-lease', device: subject, offer }, hostname, policy, expiresAt };
  }
}
