import { LOCK_NAMES, LOCK_STATES, VERDICTS } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { countOf, countWithLock, DeviceRepository } from '../../devices/index.js';
import { Assignments } from '../../policies/index.js';

export interface Census {
  policies: number;
  verdicts: { verdict: string; count: number }[];
  locks: { lock: string; state: string; count: number }[];
}

/** Counts the devices that are not revoked with the fleet's own filters, so that a gauge agrees with the list. */
@Injectable()
export class CensusRepository {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly assignments: Assignments,
  ) {}

  async take(now: Date): Promise<Census> {
    const { live: policies, rollouts } = await this.assignments.active();
    const groups = (await this.devices.groups({ now, policies, rollouts })).filter(({ revoked }) => !revoked);
    return {
      policies: policies.length,
      verdicts: VERDICTS.map((verdict) => ({
        verdict,
        count: countOf(groups, (group) => group.verdict === verdict),
      })),
      locks: LOCK_NAMES.flatMap((lock) =>
        LOCK_STATES.map((state) => ({ lock, state, count: countWithLock(groups, lock, state) })),
      ),
    };
  }
}
