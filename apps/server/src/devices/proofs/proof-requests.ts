import { proofRoutes as routes, type Poll, type proofRoutes, type ResponseOf } from '@lockstep/protocol';
import { Controller, Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { Fleet, invalidField, Serves, type Answer, type Call } from '../../platform/index.js';
import { noSuchDevice } from '../records/device-problems.js';
import { DeviceRepository, type DeviceLeaseFields } from '../records/device.repository.js';

/** The request that a poll has not heard yet.  */
export function unheardRequest(
  { proofRequestedAt }: DeviceLeaseFields,
  poll: Poll,
): { proofRequest?: string } {
  const proofRequest = proofRequestedAt?.toISOString();
  return proofRequest && poll.proofRequest !== proofRequest ? { proofRequest } : {};
}

@Injectable()
export class ProofRequests {
  constructor(
    private readonly fleet: Fleet,
    private readonly devices: DeviceRepository,
    private readonly audit: AuditRepository,
  ) {}

  /** Wakes the device's poll. A device that is offline hears of it when it next asks. */
  request(given: string, actor: string): Promise<ResponseOf<typeof proofRoutes.request>> {
    return this.fleet.change(given.toLowerCase(), async (now) => {
      const device = await this.devices.find(given);
      if (!device) throw noSuchDevice(given);
      const { id, hostname } = device;
      if (device.revokedAt) throw invalidField('params.id', `${hostname} is revoked, so it cannot be asked`);
      await this.devices.update(id, { proofRequestedAt: now });
      await this.audit.record({
        actor,
        action: 'device.proof-requested',
        subject: id,
        details: { hostname },
      });
      return { id, hostname, requestedAt: now.toISOString() };
    });
  }
}

@Controller()
export class ProofsController {
  constructor(private readonly requests: ProofRequests) {}

  @Serves(routes.request)
  request({ params, caller }: Call<typeof routes.request>): Answer<typeof routes.request> {
    return this.requests.request(params.id, caller);
  }
}
