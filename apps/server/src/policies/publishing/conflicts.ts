// Keeps a change from undoing or ending other people's work that its author has not seen.
import { quoted, type PolicyContent, type PolicyDiff, type PolicyRef } from '@lockstep/model';
import { diffPolicies } from '@lockstep/policy';
import { basesFor, type Conflict } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { ApiProblem } from '../../platform/index.js';
import { refOf } from '../revisions/assignments.js';
import { PolicyTextRepository } from '../revisions/policy-text.repository.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import { stagedPolicies } from '../revisions/rollout.repository.js';
import type { Proposal } from './attached-proofs.js';
import type { Draft, DraftedPolicy } from './drafter.js';
import { undoneBy, type Undone } from './undone.js';

/** Each text is parsed under the fleet's lock. Of changes further back, only what they added is guarded. */
const TEXTS_READ = 50;
const NAMED = 3;

type Intent = Pick<Proposal, 'monitor' | 'restores' | 'stamp'>;

/** A policy's own text, replaced or with null deleted. */
interface Replacement extends Pick<DraftedPolicy, 'name' | 'current'> {
  next: Pick<DraftedPolicy, 'source' | 'content' | 'digest'> | null;
}

/** A monitored revision or a rollout that a change would end. */
interface Ending extends Pick<Conflict, 'kind' | 'message'> {
  revision: PolicyRef;
  author: string;
  /** The change's bases show that its author knows of it. */
  seen: boolean;
}

@Injectable()
export class Conflicts {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly texts: PolicyTextRepository,
  ) {}

  /** For a plan, which also tells of the work that the caller may end freely: their own, and what a base covers. */
  async list(intent: Intent, draft: Draft, caller: string): Promise<Conflict[]> {
    return [
      ...(await this.undoing(intent, draft, caller)),
      ...(await this.describe(endingsOf(draft), draft)),
    ];
  }

  /** Writes nothing. */
  async refuse(intent: Intent, draft: Draft, caller: string): Promise<void> {
    if (intent.stamp === stampOf(draft)) return;
    if (intent.stamp !== undefined) {
      throw new ApiProblem(
        'stale-base',
        'Since this was planned, someone has published, monitored or staged a policy that it affects. Plan it again to see what it would do now.',
      );
    }
    const unseen = endingsOf(draft).filter(({ author, seen }) => author !== caller && !seen);
    const conflicts = [
      ...(await this.undoing(intent, draft, caller)),
      ...(await this.describe(unseen, draft)),
    ];
    if (conflicts.length === 0) return;
    const flags = [...basesFor(conflicts)].map(([name, base]) => `--base ${name}=${base}`);
    const edited = conflicts.find(({ kind, base }) => kind === 'undoes' && base > 0);
    const keeping = edited
      ? ` To keep their work, start from the text in force: lockstep policy show ${edited.name} --source.`
      : '';
    const problem = new ApiProblem(
      'stale-base',
      `Nothing was changed. ${conflicts.map(({ message }) => message).join(' ')}${keeping} To go ahead all the same, add: ${flags.join(' ')}`,
    );
    problem.conflicts = conflicts;
    throw problem;
  }

  /** Monitoring undoes nothing, and a rollback or a deletion by name is meant to. */
  private async undoing({ monitor, restores }: Intent, draft: Draft, caller: string): Promise<Conflict[]> {
    if (monitor || restores || draft.policies.length === 0) return [];
    const changes: Replacement[] = [
      ...draft.policies.flatMap(({ given, signed, name, current, ...next }) =>
        given && signed !== null ? [{ name, current, next }] : [],
      ),
      ...draft.removed.map((current) => ({ name: current.name, current, next: null })),
    ];
    const conflicts: Conflict[] = [];
    for (const change of changes.filter(({ name }) => !draft.bases.has(name))) {
      const conflict = await this.undoneIn(change, caller);
      if (conflict) conflicts.push(conflict);
    }
    return conflicts;
  }

  private async undoneIn({ name, current, next }: Replacement, caller: string): Promise<Conflict | null> {
    const texts = await this.texts.sincePublishBy(caller, name, TEXTS_READ);
    const undone = undoneBy(next?.source ?? null, texts, caller);
    const abort = texts.find(({ cause, author }) => cause === 'abort' && author !== caller);
    const resends =
      abort && next && (await this.policies.knows({ name, revision: abort.revision, digest: next.digest }));
    if (undone.length === 0 && !resends) return null;

    const diff = diffPolicies(current ? await this.policies.content(current) : null, next?.content ?? null);
    const shared = { name, kind: 'undoes', base: current?.revision ?? 0, diff } as const;
    if (resends && undone.length === 0) {
      const message = `This would send out revision ${abort.revision} of "${name}" again, whose rollout ${abort.author} aborted.`;
      return { ...shared, authors: [abort.author], message };
    }
    const authors = [...new Set(undone.map(({ by }) => by.author))];
    const message = !next
      ? `This would delete "${name}", with what ${listed(authors)} published.`
      : !current
        ? `This would bring back "${name}", which ${authors[0]} deleted.`
        : `In "${name}", this would undo ${listed(undone.map((each) => changeText(each, diff)))}.`;
    return { ...shared, authors, message };
  }

  private async describe(endings: Ending[], draft: Draft): Promise<Conflict[]> {
    const conflicts: Conflict[] = [];
    for (const { revision, kind, author, message } of endings) {
      const { name } = revision;
      const diff = diffPolicies(await this.policies.content(revision), await this.leftBy(draft, name));
      conflicts.push({ name, kind, authors: [author], base: revision.revision, message, diff });
    }
    return conflicts;
  }

  /** What the policy would hold after the change. */
  private async leftBy({ policies, live, removed }: Draft, name: string): Promise<PolicyContent | null> {
    const drafted = policies.find((each) => each.name === name);
    const kept = live.find((each) => each.name === name);
    const stays = kept && !removed.some((each) => each.name === name);
    return drafted?.content ?? (stays ? this.policies.content(kept) : null);
  }
}

/** Equal for two drafts with the same results, which replace the same texts, monitored revisions and rollouts. */
export function stampOf({ policies, removed, overtaken, superseded }: Draft): string {
  return sha256Hex(
    JSON.stringify([
      policies.map(({ name, digest, current }) => [name, digest, current?.revision, current?.source.text]),
      removed.map(({ name, revision, source }) => [name, revision, source.text]),
      overtaken.map(refOf),
      superseded.map(({ id }) => id),
    ]),
  );
}

function endingsOf({ policies, removed, overtaken, superseded, bases }: Draft): Ending[] {
  const isSeen = ({ name, revision }: PolicyRef): boolean => (bases.get(name) ?? 0) >= revision;
  const touched = new Set([...policies, ...removed].map(({ name }) => name));
  const monitors = overtaken.map((monitor): Ending => ({
    kind: 'ends-monitoring',
    revision: monitor,
    author: monitor.author,
    seen: isSeen(monitor),
    message: `This would end the monitoring of ${monitor.deletion ? 'the deletion' : `revision ${monitor.revision}`} of "${monitor.name}", which ${monitor.author} started.`,
  }));
  const rollouts = superseded.flatMap((rollout): Ending[] => {
    const { id, author } = rollout;
    const carried = stagedPolicies(rollout);
    const revision = carried.find(({ name }) => touched.has(name)) ?? carried[0];
    if (!revision) return [];
    const message = `This would take the place of rollout ${id}, which ${author} started for revision ${revision.revision} of "${revision.name}".`;
    return [{ kind: 'ends-rollout', revision, author, seen: carried.some(isSeen), message }];
  });
  return [...monitors, ...rollouts];
}

/** It shows only the values that the diff shows, so never one of `env` or a hook. */
function changeText({ by, statements }: Undone, { changes }: PolicyDiff): string {
  const shown = new Set(changes.map(({ entry }) => entry));
  const values = new Map<string, string[]>();
  for (const { key, value } of statements) {
    const named = values.get(key) ?? [];
    if (typeof value === 'string' && shown.has(value)) named.push(quoted(value));
    values.set(key, named);
  }
  const parts = [...values].map(([key, named]) => `${key} ${listed(named)}`.trim());
  const what = by.cause === 'rollback' ? 'rollback' : 'change';
  return `${by.author}'s ${what} in revision ${by.revision} (${listed(parts)})`;
}

function listed(items: string[]): string {
  const rest = items.length > NAMED ? [`${items.length - NAMED} more`] : [];
  return new Intl.ListFormat('en-GB').format([...items.slice(0, NAMED), ...rest]);
}
