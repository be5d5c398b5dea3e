import { setImmediate } from 'node:timers/promises';
import { choosePolicy } from '@lockstep/policy';
import type { Plan, PublishRequest } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { DeviceRepository, FindingRepository, type Override } from '../../devices/index.js';
import { Fleet } from '../../platform/index.js';
import { Conflicts, DraftDiffs, Drafter, PolicyRepository, refOf, stampOf } from '../../policies/index.js';
import { TrafficReplay } from '../traffic/traffic-replay.js';
import { forecast } from './forecast.js';
import { ImpactTally, LISTED } from './impact-tally.js';
import { PolicyForecaster } from './policy-forecaster.js';

const BATCH_SIZE = 1000;

@Injectable()
export class Planner {
  constructor(
    private readonly fleet: Fleet,
    private readonly drafter: Drafter,
    private readonly diffs: DraftDiffs,
    private readonly conflicts: Conflicts,
    private readonly policies: PolicyRepository,
    private readonly devices: DeviceRepository,
    private readonly findings: FindingRepository,
    private readonly traffic: TrafficReplay,
  ) {}

  async plan(request: PublishRequest, actor: string): Promise<Plan> {
    // The pass over the fleet is outside the lock, where it holds up no publish.
    const { draft, current } = await this.fleet.read(async ({ now }) => ({
      draft: await this.drafter.draft(request, actor, now),
      current: await this.policies.currentContents(),
    }));
    const before = current.map(
      ({ content, digest, signed }) => new PolicyForecaster(content, digest, signed),
    );
    const revised = draft.policies.flatMap(({ content, digest, signed }) =>
      signed === null ? [] : [new PolicyForecaster(content, digest, signed)],
    );
    const gone = new Set([...revised, ...draft.removed].map(({ name }) => name));
    const planned = [...before.filter(({ name }) => !gone.has(name)), ...revised];
    const tally = await this.tally(before, planned);
    const traffic = await this.traffic.replay((labels) => {
      const [today, after] = [choosePolicy(before, labels), choosePolicy(planned, labels)];
      return after && after.digest !== today?.digest
        ? { before: today?.content ?? null, after: after.content }
        : null;
    }, LISTED);
    return {
      policies: (await this.diffs.of(draft)).map((policy) => ({
        ...policy,
        base: draft.live.find(({ name }) => name === policy.name)?.revision ?? 0,
        devices: tally.assignedTo(policy.name),
      })),
      removed: draft.removed.map(refOf),
      problems: draft.problems,
      ...(draft.superseded.length > 0 && { superseded: draft.superseded.map(({ id }) => id) }),
      conflicts: await this.conflicts.list(request, draft, actor),
      stamp: stampOf(draft),
      impact: { ...tally.impact(), traffic },
    };
  }

  private async tally(today: PolicyForecaster[], planned: PolicyForecaster[]): Promise<ImpactTally> {
    const tally = new ImpactTally();
    for await (const batch of this.devices.surveyed(BATCH_SIZE)) {
      const reached = batch.flatMap((device) => {
        const [before, after] = [choosePolicy(today, device.labels), choosePolicy(planned, device.labels)];
        tally.assign(device, before?.name ?? null, after?.name ?? null);
        return after && after.digest !== before?.digest ? [{ device, before, after }] : [];
      });
      const overrides = new Map<string, Override[]>(reached.map(({ device }) => [device.id, []]));
      for (const override of await this.findings.overridesOn([...overrides.keys()]))
        overrides.get(override.deviceId)?.push(override);
      for (const { device, before, after } of reached) {
        tally.add(device, forecast(device, overrides.get(device.id) ?? [], before, after));
        // Judging overrides never seen before takes time, and polls must be answered meanwhile.
        await setImmediate();
      }
    }
    return tally;
  }
}
