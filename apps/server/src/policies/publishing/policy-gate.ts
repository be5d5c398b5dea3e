import type { JsonObject, PolicyContent, PolicyRef } from '@lockstep/model';
import type { Publication, PublishRequest, RolloutDetail } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Approvals, type Assessment, type Submit } from '../../approvals/index.js';
import { refOf } from '../revisions/assignments.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { RolloutRepository, stagedPolicies, type RolloutRow } from '../revisions/rollout.repository.js';
import { Rollouts } from '../rollouts/rollouts.js';
import { Drafter } from './drafter.js';
import { AttachedProofs, type Proposal } from './attached-proofs.js';
import { Publisher } from './publisher.js';
import { judge, type Transition, type Version } from './transition.js';

interface Rollback {
  name: string;
  revision: number;
  base?: number | undefined;
}

/** Every change that can alter what a device installs passes the two-person rule here. Controllers call only this. */
@Injectable()
export class PolicyGate {
  readonly publish: Submit<PublishRequest, Publication>;
  readonly rollback: Submit<Rollback, Publication>;
  readonly delete: Submit<{ name: string }, Date>;
  readonly abort: Submit<{ id: number }, RolloutDetail>;

  constructor(
    private readonly policies: PolicyRepository,
    private readonly records: RolloutRepository,
    private readonly drafter: Drafter,
    private readonly proofs: AttachedProofs,
    publisher: Publisher,
    rollouts: Rollouts,
    approvals: Approvals,
  ) {
    this.publish = approvals.govern('policy.publish', {
      assess: (request: PublishRequest, actor) => this.assessPublish(request, actor),
      apply: (request, actor) => publisher.publish(request, actor),
    });
    this.rollback = approvals.govern('policy.rollback', {
      assess: async ({ name, revision, base }: Rollback, actor) => ({
        ...(await this.assessPublish(await publisher.restoring(name, revision, base), actor)),
        summary: `Roll ${name} back to revision ${revision}`,
      }),
      apply: ({ name, revision, base }, actor) => publisher.rollback(name, revision, base, actor),
    });
    this.delete = approvals.govern('policy.delete', {
      assess: async ({ name }: { name: string }) => {
        const removed = [refOf(await publisher.deletable(name))];
        const ending = await publisher.supersededByDeleting({ name });
        return this.assess(`Delete ${name}`, { removed }, ending, { removed: [name] });
      },
      apply: ({ name }, actor) => publisher.delete(name, actor),
    });
    this.abort = approvals.govern('rollout.abort', {
      assess: async ({ id }: { id: number }) => {
        const rollout = await rollouts.requireOpen(id);
        return this.assess(`Abort rollout ${id} of ${rollout.names.join(', ')}`, {}, [rollout], {});
      },
      apply: ({ id }, actor) => rollouts.abort(id, actor),
    });
  }

  /** Null for no policy. */
  async version(ref: PolicyRef | null): Promise<Version | null> {
    return ref && this.load(ref);
  }

  private async assessPublish(request: Proposal, actor: string): Promise<Assessment> {
    // It installs nothing, and putting it in force is another publish.
    if (request.monitor) return { summary: 'Monitor', concerns: [], binding: {} };
    const { policies, removed, superseded } = await this.drafter.draft(request, actor, new Date());
    await this.proofs.check(request, policies);
    const revised = policies.filter(({ signed }) => signed !== null);
    const named = (revised.length > 0 ? revised : policies).map(({ name }) => name);
    const gone = removed.map(({ name }) => name);
    const summary = `Publish ${named.join(', ')}${request.rollout ? ' in stages' : ''}${gone.length > 0 ? `, and delete ${gone.join(', ')}` : ''}`;
    const binding = {
      policies: policies.map(({ name, current, digest }) => ({
        name,
        base: current?.revision ?? 0,
        before: current?.digest ?? null,
        after: digest,
      })),
      removed: removed.map(refOf),
      ...(request.rollout && { rollout: request.rollout }),
    };
    const assessment = await this.assess(summary, binding, superseded, {
      revised: revised.map(({ content, digest }) => ({ ...content, digest })),
      removed: gone,
      staged: request.rollout !== undefined,
    });
    const edited = policies.filter(({ source, current }) => source.text !== current?.source.text);
    return { ...assessment, sources: edited.map(({ source: { file, text } }) => ({ file, text })) };
  }

  private async assess(
    summary: string,
    binding: JsonObject,
    ending: RolloutRow[],
    { revised = [], removed = [], staged = false }: Partial<Transition>,
  ): Promise<Assessment> {
    const contents = await this.policies.currentContents();
    const live = contents.map(({ content, digest }) => ({ ...content, digest }));
    const rollouts = [];
    for (const rollout of await this.records.open()) {
      const policies = [];
      for (const ref of stagedPolicies(rollout)) policies.push(await this.load(ref));
      rollouts.push({ policies, ending: ending.some(({ id }) => id === rollout.id) });
    }
    // Sorted, so that the same state gives the same binding.
    live.sort((a, b) => (a.name < b.name ? -1 : 1));
    const { concerns, moves } = judge({ live, rollouts, revised, removed, staged });
    return { summary, concerns, binding: { ...binding, endsRollouts: ending.map(({ id }) => id), moves } };
  }

  private async load({ name, revision, digest }: PolicyRef): Promise<Version> {
    const row = await this.policies.revision(name, revision);
    if (!row) throw new Error(`Revision ${revision} of ${name} is assigned, and is not stored.`);
    return { ...(row.content as PolicyContent), digest };
  }
}
