// What a publish, rollback or deletion does to the rollouts that are open.
import { isDeepStrictEqual } from 'node:util';
import type { CompiledPolicy } from '@lockstep/policy';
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
  return open.filter((rollout) => {
    const { candidates } = rollout;
    const repeated = candidates.find((candidate) => repeats(change, candidate));
    const replaces = candidates.some((candidate) => overrules(change, candidate));
    if (repeated && !(replaces && change.staged))
      throw rolloutOpen(rollout, `already carries this version of "${repeated.name}"`);
    if (replaces) return true;
    const disturbed = candidates.find((candidate) => disturbs(change, candidate));
    if (disturbed)
      throw rolloutOpen(rollout, `carries a revision of "${disturbed.name}" that this would affect`);
    return false;
  });
}

function repeats({ policies }: Change, { name, digest, source, edited }: PendingRevision): boolean {
  return policies.some(
    (each) =>
      each.name === name &&
      ((each.signed !== null && each.digest === digest) || (edited && each.source.text === source.text)),
  );
}

function overrules({ policies, removed, prune }: Change, candidate: PendingRevision): boolean {
  const { name, digest, source, edited } = candidate;
  if (!edited) return false;
  const given = policies.find((each) => each.name === name && each.given);
  if (!given) return prune || removed.some((each) => each.name === name);
  return given.digest !== digest && given.source.text !== source.text;
}

function disturbs({ policies, removed }: Change, candidate: PendingRevision): boolean {
  const underlies = ({ name }: { name: string }): boolean =>
    [candidate.name, candidate.extends].includes(name);
  const altered = policies.filter(
    ({ signed, source, current }) => signed !== null || source.text !== current?.source.text,
  );
  return (
    removed.some(underlies) ||
    altered.some(
      (each) =>
        underlies(each) ||
        each.content.extends === candidate.name ||
        (each.content.priority === candidate.priority &&
          isDeepStrictEqual(each.content.match, candidate.match)),
    )
  );
}

function rolloutOpen({ id, state }: RolloutRow, why: string): ApiProblem {
  return new ApiProblem(
    'rollout-open',
    `Nothing was changed: rollout ${id} is ${state} and ${why}. Let it finish, or end it: lockstep rollout abort ${id}`,
  );
}
