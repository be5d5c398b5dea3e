import { groupBy } from '@lockstep/model';
import { PolicyIndex } from '@lockstep/policy';
import type { Plan, PublishRequest } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { FindingRepository } from '../../devices/index.js';
import { Fleet } from '../../platform/index.js';
import { Conflicts, DraftDiffs, Drafter, PolicyRepository, refOf, stampOf } from '../../policies/index.js';
import { RecordedTraffic, type Source } from '../traffic/recorded-traffic.js';
import { TrafficReplay } from '../traffic/traffic-replay.js';
import { eachInTurns } from '../traffic/turns.js';
import { forecast } from './forecast.js';
import { ImpactTally, LISTED } from './impact-tally.js';
import { PlanRepository } from './plan.repository.js';
import { PolicyForecaster } from './policy-forecaster.js';

const BATCH_SIZE = 500;

/** What a device is assigned today, and what it would be. */
interface Assigned {
  before: PolicyForecaster | null;
  after: PolicyForecaster | null;
}

type Reached = Source<Assigned & { after: PolicyForecaster }>;

function isReached(device: Source<Assigned>): device is Reached {
  const { before, after } = device.choice;
  return after !== null && after.digest !== before?.digest;
}

@Injectable()
export class Planner {
  constructor(
    private readonly fleet: Fleet,
    private readonly drafter: Drafter,
    private readonly diffs: DraftDiffs,
    private readonly conflicts: Conflicts,
    private readonly policies: PolicyRepository,
    private readonly records: PlanRepository,
    private readonly recorded: RecordedTraffic,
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
    const inForce = new PolicyIndex(before);
    const planned = new PolicyIndex([...before.filter(({ name }) => !gone.has(name)), ...revised]);
    const devices = await this.recorded.devices((labels): Assigned => ({
      before: inForce.choose(labels),
      after: planned.choose(labels),
    }));
    // Together, so that one has work while the other waits for the database.
    const [tally, traffic] = await Promise.all([
      this.tally(devices.filter(({ isRetired }) => !isRetired)),
      this.traffic.replay(
        devices.filter(isReached),
        (choice) => ({ before: choice.before?.content ?? null, after: choice.after.content }),
        LISTED,
      ),
    ]);
    const bases = new Map(draft.live.map(({ name, revision }) => [name, revision]));
    return {
      policies: (await this.diffs.of(draft)).map((policy) => ({
        ...policy,
        base: bases.get(policy.name) ?? 0,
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

  private async tally(devices: readonly Source<Assigned>[]): Promise<ImpactTally> {
    const tally = new ImpactTally();
    await eachInTurns(devices, (device) =>
      tally.assign(device, device.choice.before?.name ?? null, device.choice.after?.name ?? null),
    );
    const reached = devices.filter(isReached);
    for (let from = 0; from < reached.length; from += BATCH_SIZE) {
      const batch = reached.slice(from, from + BATCH_SIZE);
      const reports = await this.records.reported(batch.map(({ position }) => position));
      const overrides = groupBy(
        await this.findings.overridesOn(batch.map(({ id }) => id)),
        ({ deviceId }) => deviceId,
      );
      await eachInTurns(batch, (device) => {
        const { before, after } = device.choice;
        const reported = reports.get(device.position);
        if (reported) tally.add(device, forecast(reported, overrides.get(device.id) ?? [], before, after));
      });
    }
    return tally;
  }
}
