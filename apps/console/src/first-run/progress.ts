// How far an installation has come from its first device to a policy that enforces. All of it is read from the server.
import { activityRoutes, suggestionRoutes, type PolicyStatus } from '@lockstep/protocol';
import { useQueries } from '@tanstack/react-query';
import { daysAgo } from '../activity/activity-filters.js';
import { readOf, useRead } from '../api/use-read.js';
import { LEARNED_DAYS } from '../policies/learning.js';

/** Each policy by its revision in force, or else by the one in a rollout. */
export function byMode(
  policies: PolicyStatus[],
): Record<'learning' | 'enforcing' | 'monitored', PolicyStatus[]> {
  const offered = policies.filter(({ current, staged }) => current ?? staged);
  const learns = ({ current, staged }: PolicyStatus): boolean => (current ?? staged)?.learn === true;
  return {
    learning: offered.filter(learns),
    enforcing: offered.filter((each) => !learns(each)),
    monitored: policies.filter((each) => !offered.includes(each)),
  };
}

export interface Review {
  /** A learning policy has let some host through. */
  hasTraffic: boolean;
  /** The policies that lack entries for hosts which nobody has dismissed. Undefined until the server has said. */
  open?: { name: string; entries: number }[];
  error: Error | null;
}

export function useReview(learning: PolicyStatus[]): Review {
  const query = { outcome: 'would-block', since: daysAgo(LEARNED_DAYS), limit: 1 } as const;
  const learned = useRead(activityRoutes.list, { query }, { every: 3000, enabled: learning.length > 0 });
  const hasTraffic = Boolean(learned.data?.items.length);
  const answers = useQueries({
    queries: learning.map(({ name }) =>
      readOf(
        suggestionRoutes.list,
        { params: { name }, query: { limit: 1 } },
        { every: 30_000, enabled: hasTraffic },
      ),
    ),
  });
  const open = answers.flatMap(({ data }) =>
    data?.total ? { name: data.policy.name, entries: data.total } : [],
  );
  return {
    hasTraffic,
    open: answers.every(({ data }) => data) ? open : undefined,
    error: [learned, ...answers].find(({ error }) => error)?.error ?? null,
  };
}
