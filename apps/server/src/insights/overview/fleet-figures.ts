import { mapLocks } from '@lockstep/model';
import {
  FLEET_VERDICTS,
  LOCK_STANDINGS,
  type LockStanding,
  type Overview,
  type VerdictCounts,
} from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { countOf, countWithLock, DeviceRepository } from '../../devices/index.js';
import { Assignments } from '../../policies/index.js';

type Figures = Pick<Overview, 'policies' | 'devices' | 'simulated' | 'verdicts' | 'locks'>;

/** Counts the devices that are not retired. As in a report, one that is only revoked stays, as `unknown`. */
@Injectable()
export class FleetFigures {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly assignments: Assignments,
  ) {}

  /** From one query, so the parts add up while reports arrive. */
  async at(now: Date): Promise<Figures> {
    const { live, rollouts } = await this.assignments.active();
    const all = await this.devices.groups({ now, policies: live, rollouts });
    const groups = all.filter(({ retired }) => !retired);
    const policies = [...live, ...rollouts.flatMap((rollout) => rollout.policies)];
    return {
      policies: new Set(policies.map(({ name }) => name)).size,
      devices: countOf(groups, () => true),
      simulated: countOf(groups, ({ simulated }) => simulated),
      verdicts: Object.fromEntries(
        FLEET_VERDICTS.map((verdict) => [verdict, countOf(groups, (group) => group.verdict === verdict)]),
      ) as VerdictCounts,
      locks: mapLocks(
        (name) =>
          Object.fromEntries(
            LOCK_STANDINGS.map((standing) => [standing, countWithLock(groups, name, standing)]),
          ) as Record<LockStanding, number>,
      ),
    };
  }
}
