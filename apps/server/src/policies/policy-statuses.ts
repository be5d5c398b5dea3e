import { LOCK_NAMES, valueAt, type PolicyContent, type PolicyDiff } from '@lockstep/model';
import { choosePolicy, diffPolicies } from '@lockstep/policy';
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
    const groups = (await this.audience.deviceGroups()).map((group) => ({
      ...group,
      assigned: choosePolicy(live, group.labels)?.name,
    }));

    return [...new Set(offered.map(({ name }) => name))].sort().map((name) => {
      const among = (policies: LivePolicy[]): Outline | null => {
        const policy = policies.find((each) => each.name === name);
        const content = policy && contents.get(policy.digest);
        return policy && content ? outlineOf(policy, content) : null;
      };
      const total = (by: 'assigned' | 'reporting'): number =>
        groups.reduce((sum, group) => sum + (group[by] === name ? group.count : 0), 0);
      const rollout = open.find(({ names }) => names.includes(name));
      const leaving = monitors.find((each) => each.name === name && each.deletion);
      return {
        name,
        current: among(live),
        staged: among(staged),
        monitored: among(monitored),
        deletionMonitoredSince: leaving?.publishedAt.toISOString(),
        rollout: rollout ? rolloutView(rollout) : null,
        devices: { assigned: total('assigned'), reporting: total('reporting') },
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
