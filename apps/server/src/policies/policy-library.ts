import type { PolicyContent } from '@lockstep/model';
import { PolicyIndex } from '@lockstep/policy';
import type { policyRoutes, PolicySummary, RevisionSummary } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Fleet, type Answer } from '../platform/index.js';
import { AttachedProofs } from './publishing/attached-proofs.js';
import { AudienceRepository } from './revisions/audience.repository.js';
import { isRevised, type RevisionHead } from './revisions/policy.entity.js';
import { noSuchPolicy, noSuchRevision, PolicyRepository } from './revisions/policy.repository.js';
import { RolloutRepository } from './revisions/rollout.repository.js';

/** Reads what has been published. */
@Injectable()
export class PolicyLibrary {
  constructor(
    private readonly fleet: Fleet,
    private readonly policies: PolicyRepository,
    private readonly audience: AudienceRepository,
    private readonly rollouts: RolloutRepository,
    private readonly proofs: AttachedProofs,
  ) {}

  list(): Promise<PolicySummary[]> {
    return this.fleet.read(async () => {
      const live = await this.policies.live();
      const heads = new Map((await this.policies.currentRevisions()).map((head) => [head.name, head]));
      const index = new PolicyIndex(live);
      const counts = new Map<string | undefined, number>();
      for (const { labels, count } of await this.audience.countByLabels()) {
        const name = index.choose(labels)?.name;
        counts.set(name, (counts.get(name) ?? 0) + count);
      }
      return live.flatMap((policy) => {
        const head = heads.get(policy.name);
        return head ? { ...policy, ...summaryOf(head), devices: counts.get(policy.name) ?? 0 } : [];
      });
    });
  }

  /** With no `number`: the current revision, and the text last published. */
  async show(name: string, number: number | undefined): Answer<typeof policyRoutes.show> {
    const current = number === undefined ? await this.policies.find(name) : null;
    const wanted = number ?? current?.revision;
    if (wanted === undefined) throw noSuchPolicy(name);
    const row = await this.policies.revision(name, wanted);
    if (!row) throw noSuchRevision(name, wanted);
    const { source } = current ?? row;
    return { ...summaryOf(row), name, source, content: row.content as PolicyContent, signed: row.signed };
  }

  async history(name: string): Promise<RevisionSummary[]> {
    const revisions = await this.policies.history(name);
    if (revisions.length === 0) throw noSuchPolicy(name);
    const rollouts = await this.rollouts.page(0, revisions.length, name);
    const carriers = new Map(
      rollouts.map(({ id, state, candidates }) => [
        candidates.find((each) => each.name === name && isRevised(each))?.revision,
        { id, state },
      ]),
    );
    const proofs = await this.proofs.byRevision(name);
    return revisions.map((head) => ({
      ...summaryOf(head),
      rollout: carriers.get(head.revision),
      proofs: proofs.get(head.revision),
    }));
  }
}

function summaryOf(head: RevisionHead): RevisionSummary {
  const { revision, digest, author, cause, restored, commit } = head;
  const createdAt = head.createdAt.toISOString();
  return { revision, digest, author, createdAt, cause, restored, ...(commit && { commit }) };
}
