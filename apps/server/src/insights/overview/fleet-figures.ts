import { mapLocks } from '@lockstep/model';
import {
  FLEET_VERDICTS,
  COUNTED_LOCK_STATES,
  type CountedLockState,
  type Overview,
  type VerdictCounts,
} from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { countOf, countWithLock, DeviceCounts } from '../../devices/index.js';

type Figures = Pick<Overview, 'policies' | 'devices' | 'simulated' | 'verdicts' | 'locks'>;

/** Counts the devices that are not retired. As in a report, one that is only revoked stays, as `unknown`. */
@Injectable()
export class FleetFigures {
  constructor(private readonly counts: DeviceCounts) {}

  async at(now: Date): Promise<Figures> {
    const {
      groups: all,
      active: { live, rollouts },
    } = await this.counts.at(now);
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
            COUNTED_LOCK_STATES.map((state) => [state, countWithLock(groups, name, state)]),
          ) as Record<CountedLockState, number>,
      ),
    };
  }
}
