// A publish, from request to devices. A rollback is a publish of an old revision's text.
//
// 1. `policy-gate.ts` applies the two-person rule; `transition.ts` tells it whether any device could end up looser.
// 2. `drafter.ts` compiles and signs the new revisions; `rollout-overlap.ts` says which open rollouts they replace.
// 3. `attached-proofs.ts` verifies the proofs that came with the request.
// 4. `Publisher.apply`, below, stores the revisions, and then enforces, stages or monitors them.
//
// Steps 2 to 4 are one transaction. When it commits, `Fleet` wakes the devices' polls.
import type { Publication, PublishRequest } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { ApiProblem, Fleet } from '../../platform/index.js';
import { Monitors } from '../monitoring/monitors.js';
import { PolicyWriter } from '../policy-writer.js';
import { overlaid, refOf } from '../revisions/assignments.js';
import { isRevised, type Act, type LivePolicy, type PendingRevision } from '../revisions/policy.entity.js';
import { noSuchPolicy, noSuchRevision, PolicyRepository } from '../revisions/policy.repository.js';
import { RequiredFeatures } from '../revisions/required-features.js';
import { RolloutRepository, RolloutRow } from '../revisions/rollout.repository.js';
import { Rollouts } from '../rollouts/rollouts.js';
import { AttachedProofs, type Proposal } from './attached-proofs.js';
import { Drafter, type DraftedPolicy } from './drafter.js';
import { supersededBy } from './rollout-overlap.js';

interface PublishAct extends Act {
  /** The revision that a rollback restores. */
  restored: number | null;
}

/** Every change to policies, once `PolicyGate` lets it through. They run one at a time, each against what the last one left. */
@Injectable()
export class Publisher {
  constructor(
    private readonly fleet: Fleet,
    private readonly policies: PolicyRepository,
    private readonly drafter: Drafter,
    private readonly writer: PolicyWriter,
    private readonly rollouts: Rollouts,
    private readonly rolloutRecords: RolloutRepository,
    private readonly monitors: Monitors,
    private readonly proofs: AttachedProofs,
    private readonly features: RequiredFeatures,
  ) {}

  publish(request: PublishRequest, actor: string): Promise<Publication> {
    return this.fleet.change(null, (now) => this.apply(request, { actor, now, restored: null }));
  }

  rollback(name: string, revision: number, base: number | undefined, actor: string): Promise<Publication> {
    return this.fleet.change(null, async (now) =>
      this.apply(await this.restoring(name, revision, base), { actor, now, restored: revision }),
    );
  }

  delete(name: string, actor: string): Promise<Date> {
    return this.fleet.change(null, async (now) => {
      const policy = await this.deletable(name);
      await this.rollouts.supersede(await this.supersededByDeleting(policy), { actor, now });
      await this.writer.remove(policy, actor);
      return now;
    });
  }

  /** The publish that a rollback amounts to. */
  async restoring(name: string, revision: number, base: number | undefined): Promise<Proposal> {
    const old = await this.policies.revision(name, revision);
    if (!old) throw noSuchRevision(name, revision);
    return {
      policies: [{ ...old.source, base }],
      prune: false,
      strict: false,
      returning: old.cause !== 'monitor',
    };
  }

  async deletable(name: string): Promise<LivePolicy> {
    const live = await this.policies.live();
    const policy = live.find((each) => each.name === name);
    if (!policy) throw noSuchPolicy(name);
    const children = live.filter((each) => each.extends === name).map((child) => child.name);
    if (children.length === 0) return policy;
    throw new ApiProblem(
      'has-children',
      `"${name}" is extended by ${children.join(', ')}. Delete or change those first.`,
    );
  }

  async supersededByDeleting(policy: { name: string }): Promise<RolloutRow[]> {
    const change = { policies: [], removed: [policy], prune: false, staged: false };
    return supersededBy(change, await this.rolloutRecords.open());
  }

  private async apply(request: Proposal, act: PublishAct): Promise<Publication> {
    const { actor } = act;
    const { live, policies, removed, problems, superseded } = await this.drafter.draft(
      request,
      actor,
      act.now,
    );
    const bundles = await this.proofs.check(request, policies);
    await this.rollouts.supersede(superseded, act);
    const candidates = await this.addRevisions(policies, act, request.monitor === true);
    const after = overlaid(
      live.filter((policy) => !removed.includes(policy)),
      candidates.map((candidate) => ({ ...candidate, publishedAt: act.now })),
    );
    const needNewerAgent = await this.features.devicesLacking(live, after);
    const publication = {
      policies,
      removed: removed.map(refOf),
      problems,
      ...(superseded.length > 0 && { superseded: superseded.map(({ id }) => id) }),
      ...(needNewerAgent > 0 && { needNewerAgent }),
    };
    await this.proofs.attach(bundles, act);
    if (request.monitor) {
      await this.monitors.start(candidates, act);
      return { ...publication, monitored: true };
    }
    if (request.rollout && candidates.some(isRevised))
      return { ...publication, rollout: await this.rollouts.start(candidates, request.rollout, act) };
    for (const candidate of candidates) await this.writer.enforce(candidate, act);
    for (const policy of removed) await this.writer.remove(policy, actor);
    return publication;
  }

  /** Stores the new revisions. No device gets one until it is enforced, staged or monitored. */
  private async addRevisions(
    drafts: DraftedPolicy[],
    act: PublishAct,
    toMonitor: boolean,
  ): Promise<PendingRevision[]> {
    const candidates: PendingRevision[] = [];
    for (const { name, revision, digest, content, given, current, signed, source: upload } of drafts) {
      const source = { file: upload.file, text: upload.text, name };
      const restored = given ? act.restored : null;
      const cause = toMonitor ? 'monitor' : !given ? 'parent' : restored ? 'rollback' : 'publish';
      const shared = { name, revision, digest, source, cause, restored } as const;
      if (signed !== null) {
        const { actor: author, now: createdAt } = act;
        await this.policies.addRevision({ ...shared, author, createdAt, content, signed });
      }
      candidates.push({
        ...shared,
        extends: content.extends,
        match: content.match,
        priority: content.priority,
        before: current ? refOf(current) : null,
        edited: source.text !== current?.source.text,
      });
    }
    return candidates;
  }
}
