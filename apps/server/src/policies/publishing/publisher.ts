// A publish, from request to devices. A rollback is a publish of an old revision's text.
//
// 1. `policy-gate.ts` applies the two-person rule; `transition.ts` tells it whether any device could end up looser.
// 2. `drafter.ts` compiles and signs the new revisions; `rollout-overlap.ts` says which open rollouts they replace.
// 3. `conflicts.ts` refuses to undo or end other people's work that the caller has not seen.
// 4. `attached-proofs.ts` verifies the proofs that came with the request.
// 5. `Publisher.apply`, below, stores the revisions, and then enforces, stages or monitors them.
//
// Steps 2 to 5 are one transaction. When it commits, `Fleet` wakes the devices' polls. The diffs for the reply follow.
import type { Publication, PublishRequest } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { LateReply } from '../../approvals/index.js';
import { Fleet } from '../../platform/index.js';
import { Monitors } from '../monitoring/monitors.js';
import { PolicyWriter } from '../policy-writer.js';
import { overlaid, refOf } from '../revisions/assignments.js';
import { PolicyTextRepository } from '../revisions/policy-text.repository.js';
import { isRevised, type Act, type PendingRevision } from '../revisions/policy.entity.js';
import { noSuchRevision, PolicyRepository } from '../revisions/policy.repository.js';
import { RequiredFeatures } from '../revisions/required-features.js';
import { Rollouts } from '../rollouts/rollouts.js';
import { AttachedProofs, type Proposal } from './attached-proofs.js';
import { Conflicts } from './conflicts.js';
import { DraftDiffs } from './draft-diffs.js';
import { Drafter, type DraftedPolicy } from './drafter.js';

export interface Deletion {
  name: string;
  base?: number | undefined;
}

export interface Rollback extends Deletion, Pick<PublishRequest, 'bases' | 'stamp'> {
  revision: number;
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
    private readonly conflicts: Conflicts,
    private readonly diffs: DraftDiffs,
    private readonly texts: PolicyTextRepository,
    private readonly monitors: Monitors,
    private readonly proofs: AttachedProofs,
    private readonly features: RequiredFeatures,
  ) {}

  publish(request: Proposal, actor: string): Promise<LateReply<Publication>> {
    return this.fleet.change(null, (now) => this.apply(request, { actor, now }));
  }

  delete({ name, base }: Deletion, actor: string): Promise<Date> {
    return this.fleet.change(null, async (now) => {
      const draft = await this.drafter.deletion(name, base);
      await this.conflicts.refuse({}, draft, actor);
      await this.rollouts.supersede(draft.superseded, { actor, now });
      for (const policy of draft.removed) await this.writer.remove(policy, actor);
      return now;
    });
  }

  /** The publish that a rollback amounts to. */
  async restoring({ name, revision, base, bases, stamp }: Rollback): Promise<Proposal> {
    const old = await this.policies.revision(name, revision);
    if (!old) throw noSuchRevision(name, revision);
    return {
      policies: [{ ...old.source, base }],
      prune: false,
      strict: false,
      bases,
      stamp,
      restores: revision,
      returning: old.cause !== 'monitor',
    };
  }

  private async apply(request: Proposal, act: Act): Promise<LateReply<Publication>> {
    const { actor } = act;
    const { commit } = request;
    const draft = await this.drafter.draft(request, actor, act.now);
    const { live, policies, removed, problems, superseded, overtaken } = draft;
    await this.conflicts.refuse(request, draft, actor);
    const bundles = await this.proofs.check(request, policies);
    await this.rollouts.supersede(superseded, act);
    const candidates = await this.addRevisions(policies, request, act);
    const gone = new Set(removed.map(({ name }) => name));
    const after = overlaid(
      live.filter(({ name }) => !gone.has(name)),
      candidates.map((candidate) => ({ ...candidate, publishedAt: act.now })),
    );
    const needNewerAgent = await this.features.devicesLacking(live, after);
    const describe = await this.diffs.prepare(draft);
    const summary = {
      removed: removed.map(refOf),
      problems,
      ...(commit && { commit }),
      ...(superseded.length > 0 && { superseded: superseded.map(({ id }) => id) }),
      ...(overtaken.length > 0 && { endsMonitoring: overtaken.map(refOf) }),
      ...(needNewerAgent > 0 && { needNewerAgent }),
    };
    const reply = (more?: Partial<Publication>): LateReply<Publication> =>
      new LateReply(async () => ({ policies: await describe(), ...summary, ...more }));
    await this.proofs.attach(bundles, act);
    if (request.monitor) {
      await this.monitors.start({ candidates, deletions: removed, overtaken, commit }, act);
      const wouldRemove = removed.length > 0 ? summary.removed : undefined;
      return reply({ removed: [], wouldRemove, monitored: true });
    }
    if (request.rollout && candidates.some(isRevised)) {
      for (const { name, revision, current } of policies.filter(({ given }) => given))
        await this.texts.add({
          name,
          revision,
          author: actor,
          cause: 'stage',
          source: current?.source ?? null,
        });
      return reply({ rollout: await this.rollouts.start(candidates, request.rollout, act) });
    }
    for (const candidate of candidates) await this.writer.enforce(candidate, act);
    for (const policy of removed) await this.writer.remove(policy, actor, commit);
    return reply();
  }

  /** Stores the new revisions. No device gets one until it is enforced, staged or monitored. */
  private async addRevisions(
    drafts: DraftedPolicy[],
    { monitor, restores, commit }: Proposal,
    act: Act,
  ): Promise<PendingRevision[]> {
    const candidates: PendingRevision[] = [];
    for (const { name, revision, digest, content, given, current, signed, source: upload } of drafts) {
      const source = { file: upload.file, text: upload.text, name };
      const restored = (given && restores) || null;
      const cause = monitor ? 'monitor' : !given ? 'parent' : restored ? 'rollback' : 'publish';
      const shared = { name, revision, digest, source, cause, restored } as const;
      if (signed !== null) {
        const { actor: author, now: createdAt } = act;
        await this.policies.addRevision({
          ...shared,
          author,
          createdAt,
          commit: commit ?? null,
          content,
          signed,
        });
      }
      candidates.push({
        ...shared,
        commit,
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
