import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Labels, PolicyContent, PolicyDiff } from '@lockstep/model';
import { diffPolicies, PolicyIndex } from '@lockstep/policy';
import type { Publication } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { refOf } from '../revisions/assignments.js';
import { AudienceRepository } from '../revisions/audience.repository.js';
import type { LivePolicy } from '../revisions/policy.entity.js';
import { PolicyRepository } from '../revisions/policy.repository.js';
import type { Draft, DraftedPolicy } from './drafter.js';

type Described = Publication['policies'][number];
/** What devices have today. Null is no policy. */
type Origin = LivePolicy | null;

/** Says what a draft changes by meaning, for a plan and a publish alike. */
@Injectable()
export class DraftDiffs {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly audience: AudienceRepository,
  ) {}

  async of(draft: Draft): Promise<Described[]> {
    return (await this.prepare(draft))();
  }

  /** Reads all that the diffs need. The result makes them, with no database, and lets other calls in between two. */
  async prepare(draft: Draft): Promise<() => Promise<Described[]>> {
    const { live, policies } = draft;
    const hasNew = live.length > 0 && policies.some(({ current }) => !current);
    const today = new PolicyIndex(hasNew ? live : []);
    const origins = hasNew ? originsOf(draft, today, await this.audience.countByLabels()) : undefined;
    const originsFor = ({ name, current, content }: DraftedPolicy): Origin[] =>
      current ? [current] : (origins?.get(name) ?? [today.choose(content.match)]);
    const revised = policies.filter(({ outcome }) => outcome !== 'unchanged');
    const contents = await this.policies.contents([
      ...new Set(revised.flatMap((each) => originsFor(each)[0] ?? [])),
    ]);

    return async () => {
      const described: Described[] = [];
      for (const policy of policies) {
        if (described.length > 0) await nextTurn();
        const head = {
          ...refOf(policy),
          outcome: policy.outcome,
          extends: policy.content.extends ?? undefined,
        };
        described.push({ ...head, ...diffOf(policy, originsFor(policy), contents) });
      }
      return described;
    };
  }
}

/** A new policy is compared with what most of its devices have. */
function diffOf(
  { outcome, current, content }: DraftedPolicy,
  [commonest, ...others]: Origin[],
  contents: ReadonlyMap<string, PolicyContent>,
): Pick<Described, 'diff' | 'comparedWith'> {
  if (outcome === 'unchanged') return { diff: { verdict: 'same', changes: [] } };
  const before = (commonest && contents.get(commonest.digest)) ?? null;
  if (current || !before) return { diff: diffPolicies(before, content) };
  const { name, match, priority } = before;
  const diff = diffPolicies(before, { ...content, match, priority, extends: before.extends });
  return { diff: others.length > 0 ? alsoTaking(diff, others) : diff, comparedWith: name };
}

/** For each policy that would have devices: what those devices have today, commonest first. */
function originsOf(
  { live, policies, removed }: Draft,
  today: PolicyIndex<LivePolicy>,
  groups: { labels: Labels; count: number }[],
): Map<string, Origin[]> {
  const gone = new Set([...policies, ...removed].map(({ name }) => name));
  const after = new PolicyIndex([
    ...live.filter(({ name }) => !gone.has(name)),
    ...policies.map(({ content }) => content),
  ]);
  const tallies = new Map<string, Map<Origin, number>>();
  for (const { labels, count } of groups) {
    const to = after.choose(labels)?.name;
    if (to === undefined) continue;
    const [from, tally] = [today.choose(labels), tallies.get(to) ?? new Map<Origin, number>()];
    tallies.set(to, tally.set(from, (tally.get(from) ?? 0) + count));
  }
  return new Map(
    [...tallies].map(([name, tally]) => [name, [...tally].sort((a, b) => b[1] - a[1]).map(([from]) => from)]),
  );
}

/** The verdict is a promise, which does not cover the devices that come from elsewhere. */
function alsoTaking({ changes }: PolicyDiff, others: Origin[]): PolicyDiff {
  const names = new Intl.ListFormat('en-GB').format(others.map((each) => each?.name ?? 'no policy'));
  const message = `It also takes devices from ${names}, for which it may open more.`;
  return {
    verdict: changes.some(({ direction }) => direction === 'tightens') ? 'mixed' : 'widens',
    changes: [
      { key: 'policy', direction: 'widens', message, runsCode: false, byHardening: false, example: null },
      ...changes,
    ],
  };
}
