import { isDeepStrictEqual } from 'node:util';
import type { PolicyRef, Problem } from '@lockstep/model';
import { compileAmong, type Compilation, type CompiledPolicy, type PolicySource } from '@lockstep/policy';
import type { Publication, PublishRequest } from '@lockstep/protocol';
import { digestOf, MAX_BYTES, signRevision } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { KeyRing } from '../../keys/index.js';
import { ApiProblem, invalidField } from '../../platform/index.js';
import type { LivePolicy, PolicyRow } from '../revisions/policy.entity.js';
import { MonitorRepository, type MonitorRow } from '../revisions/monitor.repository.js';
import { noSuchPolicy, PolicyRepository } from '../revisions/policy.repository.js';
import { RolloutRepository, stagedPolicies, type RolloutRow } from '../revisions/rollout.repository.js';
import { supersededBy } from './rollout-overlap.js';

export type DraftedPolicy = CompiledPolicy &
  Omit<Publication['policies'][number], 'diff' | 'comparedWith' | 'extends'> & {
    current: PolicyRow | undefined;
    /** The new revision. Null when the content is unchanged. */
    signed: string | null;
  };

/** All that a publish would write. */
export interface Draft {
  /** The policies as they stand now. */
  live: LivePolicy[];
  /** The rollouts that are open now. */
  open: RolloutRow[];
  /** Those given and the descendants that change with them, parents first. */
  policies: DraftedPolicy[];
  /** With `monitor`, these stay in force, and their deletion is monitored. */
  removed: PolicyRow[];
  problems: Problem[];
  /** The open rollouts that it takes the place of. */
  superseded: RolloutRow[];
  /** The monitored revisions that it ends, other than by putting their content in force or monitoring it again. */
  overtaken: MonitorRow[];
  /** The bases that were given, by policy. Each is still in force, monitored or in a rollout. */
  bases: Map<string, number>;
}

/** With the stored policies that it read, by name. */
type Compiled = Compilation & { rows: Map<string, PolicyRow> };

/** Works out all that a publish would write, and stores nothing. A plan uses it too, so the two cannot differ. */
@Injectable()
export class Drafter {
  /**
   * Under the two-person rule a request is drafted to be judged, and again to ship. It is compiled once, unless `live`
   * differs: every publish of a text moves that policy's `publishedAt`.
   */
  private readonly compiled = new WeakMap<PolicySource[], { live: LivePolicy[]; result: Compiled }>();

  constructor(
    private readonly policies: PolicyRepository,
    private readonly keys: KeyRing,
    private readonly rollouts: RolloutRepository,
    private readonly monitors: MonitorRepository,
  ) {}

  /** The caller keeps the policies from changing meanwhile. */
  async draft(
    { policies: uploads, prune, strict, rollout, monitor, bases: more = [] }: PublishRequest,
    author: string,
    now: Date,
  ): Promise<Draft> {
    if (rollout && monitor) throw invalidField('body.monitor', 'a monitored revision has no rollout');
    if (prune && rollout) throw invalidField('body.prune', 'a deletion cannot be staged');
    const live = await this.policies.live();
    const { ok, problems, policies: compiled, rows } = await this.compile(uploads, prune, live);
    if (!ok || (strict && problems.some(({ severity }) => severity === 'warning')))
      throw invalidPolicy(problems);

    const names = new Set(compiled.map(({ name }) => name));
    const bases = new Map(more.map(({ name, revision }) => [name, revision]));
    for (const name of bases.keys()) {
      if (!names.has(name) && (await this.policies.lastRevisionNumber(name)) === 0)
        throw invalidField('body.bases', `no policy is called "${name}"`);
    }
    const basesGiven = new Map<PolicySource, number | undefined>(
      uploads.map((upload) => [upload, upload.base]),
    );
    for (const { name, source } of compiled) {
      const base = basesGiven.get(source);
      if (base !== undefined) bases.set(name, base);
    }
    const [open, monitored] = [await this.rollouts.open(), await this.monitors.all()];
    checkBases(bases, live, [...open.flatMap(stagedPolicies), ...monitored]);

    const policies: DraftedPolicy[] = [];
    for (const policy of compiled) {
      const current = rows.get(policy.name);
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
        policies.push({ ...drafted, revision: current.revision, outcome: 'unchanged', signed: null });
      }
    }
    const removed = prune ? [...rows.values()].filter(({ name }) => !names.has(name)) : [];
    const change = { policies, removed, prune, staged: rollout !== undefined };
    const superseded = monitor ? [] : supersededBy(change, open);
    const drafts = new Map(policies.map((policy) => [policy.name, policy]));
    const overtaken = monitored.filter(({ name, digest, deletion }) => {
      const next = drafts.get(name);
      if (prune && rows.has(name) && !names.has(name)) return !deletion;
      // A policy that was only ever monitored is pruned from what is monitored.
      if (!next) return prune && monitor;
      if (deletion) return monitor || next.signed !== null;
      return next.digest !== digest && (monitor || next.signed !== null);
    });
    return { live, open, policies, removed, problems, superseded, overtaken, bases };
  }

  /** The same for the deletion of one policy. */
  async deletion(name: string, base: number | undefined): Promise<Draft> {
    const [live, removed] = [await this.policies.live(), await this.policies.withSources([name])];
    if (removed.length === 0) throw noSuchPolicy(name);
    const children = live.filter((each) => each.extends === name).map((child) => child.name);
    if (children.length > 0) {
      throw new ApiProblem(
        'has-children',
        `"${name}" is extended by ${children.join(', ')}. Delete or change those first.`,
      );
    }
    const bases = new Map(base === undefined ? [] : [[name, base]]);
    const [open, monitored] = [await this.rollouts.open(), await this.monitors.all()];
    checkBases(bases, live, [...open.flatMap(stagedPolicies), ...monitored]);
    const superseded = supersededBy({ policies: [], removed, prune: false, staged: false }, open);
    const overtaken = monitored.filter((each) => each.name === name && !each.deletion);
    return { live, open, policies: [], removed, problems: [], superseded, overtaken, bases };
  }

  private async compile(uploads: PolicySource[], prune: boolean, live: LivePolicy[]): Promise<Compiled> {
    const known = this.compiled.get(uploads);
    if (known && isDeepStrictEqual(known.live, live)) return known.result;
    const rows = new Map<string, PolicyRow>();
    const compilation = await compileAmong(uploads, prune ? [] : live, async (names) => {
      const needed = prune ? live.map(({ name }) => name) : names;
      for (const row of await this.policies.withSources(needed)) rows.set(row.name, row);
      return prune ? [] : [...rows.values()].map(({ source }) => source);
    });
    const result = { ...compilation, rows };
    this.compiled.set(uploads, { live, result });
    return result;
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

function checkBases(bases: Map<string, number>, live: PolicyRef[], pending: PolicyRef[]): void {
  const inForce = new Map(live.map(({ name, revision }) => [name, revision]));
  for (const [name, base] of bases) {
    const current = inForce.get(name) ?? 0;
    if (base !== current && !pending.some((each) => each.name === name && each.revision === base))
      throw staleBase(name, base, current);
  }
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
