import type { JsonObject, PolicyContent, PolicyRef } from '@lockstep/model';
import type { Publication, PublishRequest, RolloutDetail } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Approvals, type Assessment, type Submit } from '../../approvals/index.js';
import { refOf } from '../revisions/assignments.js';
import type { LivePolicy } from '../revisions/policy.entity.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { RolloutRepository, stagedPolicies } from '../revisions/rollout.repository.js';
import { Rollouts } from '../rollouts/rollouts.js';
import { Conflicts } from './conflicts.js';
import { Drafter, type Draft } from './drafter.js';
import { AttachedProofs, type Proposal } from './attached-proofs.js';
import { inputsOf, PolicySnapshots } from './policy-snapshots.js';
import { Publisher, type Deletion, type Rollback } from './publisher.js';
import { judge, reachOf, type Version } from './transition.js';

/** A change of policies, and the state that it starts from. */
interface PolicyChange extends Pick<Draft, 'live' | 'open' | 'superseded'> {
  /** Every policy that it writes, deletes or takes back, whether or not it gets a new revision. */
  written: Pick<LivePolicy, 'name' | 'extends'>[];
  revised?: Version[];
  removed?: string[];
  staged?: boolean;
  /** Any new policy would be deleted too. */
  prune?: boolean;
}

/** Every change that can alter what a device installs passes the two-person rule here. Controllers call only this. */
@Injectable()
export class PolicyGate {
  readonly publish: Submit<PublishRequest, Publication>;
  readonly rollback: Submit<Rollback, Publication>;
  readonly delete: Submit<Deletion, Date>;
  readonly abort: Submit<{ id: number }, RolloutDetail>;

  constructor(
    private readonly policies: PolicyRepository,
    records: RolloutRepository,
    private readonly drafter: Drafter,
    private readonly proofs: AttachedProofs,
    private readonly conflicts: Conflicts,
    publisher: Publisher,
    rollouts: Rollouts,
    snapshots: PolicySnapshots,
    approvals: Approvals,
  ) {
    this.publish = approvals.govern('policy.publish', {
      assess: (request: PublishRequest, actor) => this.assessPublish(request, actor),
      apply: (request, actor) => publisher.publish(request, actor),
      // A pipeline sends the same files again after each commit that leaves them alone.
      identity: (request) => ({ ...request, commit: undefined }),
      snapshots,
      keepsResult: true,
    });
    this.rollback = approvals.govern('policy.rollback', {
      assess: async (request: Rollback, actor) => ({
        ...(await this.assessPublish(await publisher.restoring(request), actor)),
        summary: `Roll ${request.name} back to revision ${request.revision}`,
      }),
      apply: async (request, actor) => publisher.publish(await publisher.restoring(request), actor),
      snapshots,
      keepsResult: true,
    });
    this.delete = approvals.govern('policy.delete', {
      assess: async ({ name, base }: Deletion, actor) => {
        const draft = await drafter.deletion(name, base);
        await conflicts.refuse({}, draft, actor);
        const change = { ...draft, written: draft.removed, removed: [name] };
        return this.assess(`Delete ${name}`, whatGoes(draft), change);
      },
      apply: (request, actor) => publisher.delete(request, actor),
      snapshots,
    });
    this.abort = approvals.govern('rollout.abort', {
      assess: async ({ id }: { id: number }) => {
        const rollout = await rollouts.requireOpen(id);
        const [live, open] = [await policies.live(), await records.open()];
        const change = { live, open, superseded: [rollout], written: rollout.candidates };
        return this.assess(`Abort rollout ${id} of ${rollout.names.join(', ')}`, {}, change);
      },
      apply: ({ id }, actor) => rollouts.abort(id, actor),
      snapshots,
    });
  }

  /** Null for no policy. */
  async version(ref: PolicyRef | null): Promise<Version | null> {
    return ref && { ...(await this.policies.content(ref)), digest: ref.digest };
  }

  private async assessPublish(request: Proposal, actor: string): Promise<Assessment> {
    // It installs nothing, and putting it in force is another publish.
    if (request.monitor) return { summary: 'Monitor', concerns: [], binding: {} };
    const draft = await this.drafter.draft(request, actor, new Date());
    const { policies, removed } = draft;
    await this.conflicts.refuse(request, draft, actor);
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
      ...whatGoes(draft),
      ...(request.rollout && { rollout: request.rollout }),
    };
    const assessment = await this.assess(summary, binding, {
      ...draft,
      written: [...policies.map(({ content }) => content), ...removed],
      revised: revised.map(({ content, digest }) => ({ ...content, digest })),
      removed: gone,
      staged: request.rollout !== undefined,
      prune: request.prune,
    });
    const edited = policies.filter(({ source, current }) => source.text !== current?.source.text);
    return { ...assessment, sources: edited.map(({ source: { file, text } }) => ({ file, text })) };
  }

  private async assess(summary: string, binding: JsonObject, change: PolicyChange): Promise<Assessment> {
    const { open, superseded, written, revised = [], removed = [], staged = false, prune } = change;
    const endsRollouts = superseded.map(({ id }) => id);
    const rollouts = open.map((rollout) => ({
      policies: stagedPolicies(rollout),
      ending: endsRollouts.includes(rollout.id),
    }));
    const { live, selectors } = reachOf<LivePolicy>({
      live: change.live,
      rollouts,
      revised,
      removed,
      staged,
    });
    // Sorted, so that the same state gives the same binding.
    live.sort((a, b) => (a.name < b.name ? -1 : 1));
    const moving = selectors.length > 0 ? rollouts : [];
    const among = [...live, ...moving.flatMap(({ policies }) => policies)];
    const contents = await this.policies.contents(among);
    const loaded = (refs: PolicyRef[]): Version[] =>
      refs.map(({ digest }) => ({ ...(contents.get(digest) as PolicyContent), digest }));
    const { concerns, moves, complete } = judge({
      live: loaded(live),
      rollouts: moving.map(({ policies, ending }) => ({ policies: loaded(policies), ending })),
      revised,
      removed,
      staged,
    });
    return {
      summary,
      concerns,
      binding: {
        ...binding,
        endsRollouts,
        moves,
        // The moves that are not listed stay the same for as long as the policies that they could be between do.
        ...(!complete && { movesAmong: sha256Hex(among.map(({ digest }) => digest).join()) }),
      },
      inputs: inputsOf(change.live, written, prune ? [{}] : selectors),
    };
  }
}

function whatGoes({ removed, overtaken }: Draft): JsonObject {
  return {
    removed: removed.map(refOf),
    ...(overtaken.length > 0 && { endsMonitoring: overtaken.map(refOf) }),
  };
}
