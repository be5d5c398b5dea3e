import { LOCK_NAMES, valueAt, type PolicyContent, type PolicyDiff } from '@lockstep/model';
import { diffPolicies, PolicyIndex } from '@lockstep/policy';
import type { Outline, PolicyStatus } from '@lockstep/protocol';
import { claudeCodeSettings, LOCK_SWITCHES } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { Fleet } from '../platform/index.js';
import { refOf } from './revisions/assignments.js';
import { AudienceRepository } from './revisions/audience.repository.js';
import { MonitorRepository } from './revisions/monitor.repository.js';
import type { LivePolicy } from './revisions/policy.entity.js';
import { noSuchRevision, PolicyRepository } from './revisions/policy.repository.js';
import { RolloutRepository, stagedPolicies } from './revisions/rollout.repository.js';
import { rolloutView } from './rollouts/rollout-view.js';

/** Lists each policy's current, staged and monitored revisions, and compares any two revisions. */
@Injectable()
export class PolicyStatuses {
  constructor(
    private readonly fleet: Fleet,
    private readonly policies: PolicyRepository,
    private readonly rollouts: RolloutRepository,
    private readonly monitors: MonitorRepository,
    private readonly audience: AudienceRepository,
  ) {}

  async list(): Promise<PolicyStatus[]> {
    // Revisions never change and the counts need not be exact, so only these reads hold up a publish.
    const { live, open, monitors } = await this.fleet.read(async () => ({
      live: await this.policies.live(),
      open: await this.rollouts.open(),
      monitors: await this.monitors.all(),
    }));
    const monitored = monitors.filter(({ deletion }) => !deletion);
    const staged = open.flatMap(stagedPolicies);
    const offered = [...live, ...staged, ...monitored];
    const contents = await this.policies.contents(offered);
    const index = new PolicyIndex(live);
    const [assigned, reporting] = [new Map<string | undefined, number>(), new Map<string | null, number>()];
    for (const group of await this.audience.deviceGroups()) {
      const name = index.choose(group.labels)?.name;
      assigned.set(name, (assigned.get(name) ?? 0) + group.count);
      reporting.set(group.reporting, (reporting.get(group.reporting) ?? 0) + group.count);
    }
    const outlines = (policies: LivePolicy[]): Map<string, Outline | null> =>
      new Map(
        policies.map((policy) => {
          const content = contents.get(policy.digest);
          return [policy.name, content ? outlineOf(policy, content) : null];
        }),
      );
    const [inForce, inRollouts, watched] = [outlines(live), outlines(staged), outlines(monitored)];
    const rollouts = new Map(
      open.flatMap((rollout) => rollout.names.map((name) => [name, rollout] as const)),
    );
    const leaving = new Map(monitors.filter(({ deletion }) => deletion).map((each) => [each.name, each]));

    return [...new Set(offered.map(({ name }) => name))].sort().map((name) => {
      const rollout = rollouts.get(name);
      return {
        name,
        current: inForce.get(name) ?? null,
        staged: inRollouts.get(name) ?? null,
        monitored: watched.get(name) ?? null,
        deletionMonitoredSince: leaving.get(name)?.publishedAt.toISOString(),
        rollout: rollout ? rolloutView(rollout) : null,
        devices: { assigned: assigned.get(name) ?? 0, reporting: reporting.get(name) ?? 0 },
      };
    });
  }

  async compare(name: string, from: number, to: number): Promise<PolicyDiff> {
    return diffPolicies(await this.contentOf(name, from), await this.contentOf(name, to));
  }

  private async contentOf(name: string, revision: number): Promise<PolicyContent> {
    const row = await this.policies.revision(name, revision);
    if (!row) throw noSuchRevision(name, revision);
    return row.content as PolicyContent;
  }
}

function outlineOf(policy: LivePolicy, content: PolicyContent): Outline {
  const settings = claudeCodeSettings(content);
  const asks = LOCK_NAMES.filter((lock) => valueAt(settings, LOCK_SWITCHES[lock].split('.')) === true);
  return {
    ...refOf(policy),
    extends: content.extends,
    match: content.match,
    priority: content.priority,
    asks: asks.filter((lock) => !(content.learn && lock === 'domains')),
    learn: content.learn,
    publishedAt: policy.publishedAt.toISOString(),
  };
}
