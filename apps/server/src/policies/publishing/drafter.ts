import type { Problem } from '@lockstep/model';
import { compilePolicies, type CompiledPolicy } from '@lockstep/policy';
import type { Publication, PublishRequest } from '@lockstep/protocol';
import { digestOf, MAX_BYTES, signRevision } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { KeyRing } from '../../keys/index.js';
import { ApiProblem, invalidField } from '../../platform/index.js';
import type { PolicyRow } from '../revisions/policy.entity.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { RolloutRepository, type RolloutRow } from '../revisions/rollout.repository.js';
import { supersededBy } from './rollout-overlap.js';

export type DraftedPolicy = CompiledPolicy &
  Publication['policies'][number] & {
    current: PolicyRow | undefined;
    /** The new revision. Null when the content is unchanged. */
    signed: string | null;
  };

/** All that a publish would write. */
export interface Draft {
  /** The policies as they stand now. */
  live: PolicyRow[];
  /** Those given and the descendants that change with them, parents first. */
  policies: DraftedPolicy[];
  removed: PolicyRow[];
  problems: Problem[];
  /** The open rollouts that it takes the place of. */
  superseded: RolloutRow[];
}

/** Works out all that a publish would write, and stores nothing. A plan uses it too, so the two cannot differ. */
@Injectable()
export class Drafter {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly keys: KeyRing,
    private readonly rollouts: RolloutRepository,
  ) {}

  /** The caller keeps the policies from changing meanwhile. */
  async draft(
    { policies: uploads, prune, strict, rollout, monitor }: PublishRequest,
    author: string,
    now: Date,
  ): Promise<Draft> {
    if (rollout && monitor) throw invalidField('body.monitor', 'a monitored revision has no rollout');
    if (prune && (rollout || monitor))
      throw invalidField('body.prune', 'a deletion cannot be staged or monitored');
    const live = await this.policies.liveWithSources();
    const staying = prune ? [] : live.map(({ source }) => source);
    const { ok, problems, policies: compiled } = compilePolicies(uploads, staying);
    if (!ok || (strict && problems.some(({ severity }) => severity === 'warning')))
      throw invalidPolicy(problems);

    const policies: DraftedPolicy[] = [];
    for (const policy of compiled) {
      const current = live.find(({ name }) => name === policy.name);
      const base = uploads.find((upload) => upload === policy.source)?.base;
      const currentNumber = current?.revision ?? 0;
      if (base !== undefined && base !== currentNumber) throw staleBase(policy.name, base, currentNumber);
      const drafted = { ...policy, current, digest: digestOf(policy.content) };
      if (drafted.digest !== current?.digest) {
        const revision = (await this.policies.lastRevisionNumber(policy.name)) + 1;
        const outcome = !policy.given ? 'inherited' : current ? 'updated' : 'created';
        policies.push({
          ...drafted,
          revision,
          outcome,
          signed: await this.sign(policy, revision, author, now),
        });
      } else if (policy.given) {
        policies.push({ ...drafted, revision: currentNumber, outcome: 'unchanged', signed: null });
      }
    }
    const removed = prune ? live.filter(({ name }) => !compiled.some((policy) => policy.name === name)) : [];
    const change = { policies, removed, prune, staged: rollout !== undefined };
    const superseded = monitor ? [] : supersededBy(change, await this.rollouts.open());
    return { live, policies, removed, problems, superseded };
  }

  private async sign(
    { content, source }: CompiledPolicy,
    revision: number,
    author: string,
    now: Date,
  ): Promise<string> {
    const signed = await signRevision(
      { revision, author, createdAt: now.toISOString(), content },
      this.keys.current.signer,
    );
    if (signed.length <= MAX_BYTES.revision) return signed;
    const message = `With what it inherits and its hardening, the signed policy is over the ${MAX_BYTES.revision} bytes that a device accepts.`;
    throw invalidPolicy([
      { severity: 'error', code: 'too-large', file: source.file, line: 1, path: '', message },
    ]);
  }
}

/** With no error among `problems`, it is `strict` that refuses, over a warning. */
function invalidPolicy(problems: Problem[]): ApiProblem {
  const gravest = problems.some(({ severity }) => severity === 'error') ? 'error' : 'warning';
  const [first, ...others] = problems.filter(({ severity }) => severity === gravest);
  const cause = first ? ` ${first.file}:${first.line}: ${first.message}` : '';
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return new ApiProblem('invalid-policy', `Nothing was published.${cause}${more}`, problems);
}

/** Zero stands for a policy that does not exist. */
function staleBase(name: string, base: number, current: number): ApiProblem {
  const expected = base === 0 ? 'was meant to be new' : `was edited from revision ${base}`;
  const actual = current === 0 ? 'it is not published' : `it is now at revision ${current}`;
  return new ApiProblem(
    'stale-base',
    `"${name}" ${expected}, but ${actual}. Nothing was published: look at its history, then try again.`,
  );
}
