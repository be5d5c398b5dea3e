// Tells, with no compiling, whether anything that a waiting change of policies was judged against has moved.
import type { JsonObject, Labels } from '@lockstep/model';
import { Family, PolicyIndex } from '@lockstep/policy';
import { Injectable } from '@nestjs/common';
import type { Snapshot } from '../../approvals/index.js';
import { SettingRepository } from '../../platform/index.js';
import { MonitorRepository } from '../revisions/monitor.repository.js';
import type { LivePolicy } from '../revisions/policy.entity.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { RolloutRepository } from '../revisions/rollout.repository.js';
import { neighboursOf } from './transition.js';

type Relative = Pick<LivePolicy, 'name' | 'extends'>;

/** The part of the fleet's policies that a judgement reads. */
export type Inputs = {
  /** The policies that it writes or deletes, and their descendants. */
  changed: string[];
  /** Those and their ancestors. */
  read: string[];
  /** As in `Reach`. With any, each policy that such a device could match matters, and so does every rollout. */
  selectors: Labels[];
};

export function inputsOf(
  live: readonly Relative[],
  written: readonly Relative[],
  selectors: Labels[],
): Inputs {
  const family = new Family(live);
  const changed = family.withDescendants(written.map(({ name }) => name));
  const read = family.withAncestors([...changed, ...written.flatMap((each) => each.extends ?? [])]);
  return { changed, read, selectors };
}

export interface PolicyState {
  live: (Omit<LivePolicy, 'publishedAt'> & { textHash: string })[];
  open: { id: number; candidates: Relative[] }[];
  monitored: { name: string; revision: number }[];
  requireProof: boolean;
}

/** Each question costs as much as the policies that it concerns, however many others there are. */
export function snapshotOf({ live, open, monitored, requireProof }: PolicyState): Snapshot {
  const [family, index] = [new Family(live), new PolicyIndex(live)];
  const byName = new Map(live.map((policy) => [policy.name, policy]));
  const monitors = new Map(monitored.map(({ name, revision }) => [name, revision]));
  return {
    outdates: (binding) =>
      basesOf(binding).some(({ name, base }) => (byName.get(name)?.revision ?? 0) !== base),
    fingerprint(inputs) {
      const { changed, read, selectors } = inputs as Inputs;
      const [parents, known] = [new Set<string | null>(changed), new Set(read)];
      const names = new Set([...read, ...changed.flatMap((name) => family.childrenOf(name))]);
      const matters = ({ name, extends: parent }: Relative): boolean =>
        known.has(name) || parents.has(parent);
      return JSON.stringify([
        [...names].sort().map((name) => [name, byName.get(name)?.revision, byName.get(name)?.textHash]),
        [...neighboursOf(selectors, index)].map(({ digest }) => digest).sort(),
        changed.map((name) => monitors.get(name)),
        open.filter(({ candidates }) => selectors.length > 0 || candidates.some(matters)).map(({ id }) => id),
        requireProof,
      ]);
    },
  };
}

function basesOf({ policies = [] }: JsonObject): { name: string; base: number }[] {
  return policies as { name: string; base: number }[];
}

@Injectable()
export class PolicySnapshots {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly rollouts: RolloutRepository,
    private readonly monitors: MonitorRepository,
    private readonly settings: SettingRepository,
  ) {}

  /** The caller holds the fleet's lock. */
  async take(): Promise<Snapshot> {
    return snapshotOf({
      live: await this.policies.liveWithTextHashes(),
      open: await this.rollouts.open(),
      monitored: await this.monitors.all(),
      requireProof: await this.settings.get('requireProof'),
    });
  }
}
