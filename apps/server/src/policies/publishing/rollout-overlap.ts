// What a publish, rollback or deletion does to the rollouts that are open.
import { rankOf, type CompiledPolicy } from '@lockstep/policy';
import { ApiProblem } from '../../platform/index.js';
import { PolicyRow, type PendingRevision } from '../revisions/policy.entity.js';
import type { RolloutRow } from '../revisions/rollout.repository.js';

/** What these rules read of a drafted policy. */
interface ChangedPolicy extends CompiledPolicy {
  digest: string;
  current: PolicyRow | undefined;
  /** Null when the content is unchanged. */
  signed: string | null;
}

interface Change {
  policies: readonly ChangedPolicy[];
  removed: readonly { name: string }[];
  prune: boolean;
  staged: boolean;
}

/**
 * A change takes a rollout's place when it gives other text for a policy that the rollout edits, or deletes it.
 * It is refused if it would send the rollout's content to everyone, or alter what that content was built on.
 */
export function supersededBy(change: Change, open: readonly RolloutRow[]): RolloutRow[] {
  if (open.length === 0) return [];
  const byName = new Map(change.policies.map((policy) => [policy.name, policy]));
  const removed = new Set(change.removed.map(({ name }) => name));
  const disturbs = disturbanceBy(change);
  const overrules = ({ name, digest, source, edited }: PendingRevision): boolean => {
    if (!edited) return false;
    const next = byName.get(name);
    if (!next?.given) return change.prune || removed.has(name);
    return next.digest !== digest && next.source.text !== source.text;
  };
  return open.filter((rollout) => {
    const { candidates } = rollout;
    const repeated = candidates.find((candidate) => repeats(byName.get(candidate.name), candidate));
    const replaces = candidates.some(overrules);
    if (repeated && !(replaces && change.staged))
      throw rolloutOpen(rollout, `already carries this version of "${repeated.name}"`);
    if (replaces) return true;
    const disturbed = candidates.find(disturbs);
    if (disturbed)
      throw rolloutOpen(rollout, `carries a revision of "${disturbed.name}" that this would affect`);
    return false;
  });
}

function repeats(next: ChangedPolicy | undefined, { digest, source, edited }: PendingRevision): boolean {
  if (!next) return false;
  return (next.signed !== null && next.digest === digest) || (edited && next.source.text === source.text);
}

/** Tells whether the change alters a staged policy, its parent or a child, or takes its match and priority. */
function disturbanceBy({ policies, removed }: Change): (candidate: PendingRevision) => boolean {
  const altered = policies
    .filter(({ signed, source, current }) => signed !== null || source.text !== current?.source.text)
    .map(({ content }) => content);
  const names = new Set<string | null>([...altered, ...removed].map(({ name }) => name));
  const parents = new Set(altered.map((each) => each.extends));
  const ranks = new Set(altered.map(rankOf));
  return (candidate) =>
    names.has(candidate.name) ||
    names.has(candidate.extends) ||
    parents.has(candidate.name) ||
    ranks.has(rankOf(candidate));
}

function rolloutOpen({ id, state }: RolloutRow, why: string): ApiProblem {
  return new ApiProblem(
    'rollout-open',
    `Nothing was changed: rollout ${id} is ${state} and ${why}. Let it finish, or end it: lockstep rollout abort ${id}`,
  );
}
