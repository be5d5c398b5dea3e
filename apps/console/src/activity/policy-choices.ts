// The policies in which a host could be allowed. The server says which entry each would need.
import {
  activityRoutes,
  policyStatusRoutes,
  suggestionRoutes,
  type ActivityPerson,
  type ResponseOf,
} from '@lockstep/protocol';
import { api } from '../api/api.js';
import type { ActivityQuery } from './activity-filters.js';

export interface Choice {
  policy: string;
  entry: ResponseOf<typeof suggestionRoutes.entry>;
  /** How many of its own people asked. */
  people: number;
  /** More people asked than were read. */
  isPartial: boolean;
  /** The policies that extend it, and would get the entry too. */
  children: string[];
  extensions: string[];
}

const MOST_PEOPLE = 1000;

/** A command, WebFetch and an extension each have a list of their own. */
const askerOf = ({ kind, extension }: ActivityPerson): string => (extension ? 'extension' : kind);

/** The policies of those who asked, those of most people first; and then any parent that several of them share. */
export async function readChoices(target: string, filter: ActivityQuery): Promise<Choice[]> {
  const ask = (policy = filter.policy): Promise<ResponseOf<typeof activityRoutes.people>> =>
    api.call(activityRoutes.people, {
      query: { ...filter, dismissed: undefined, target, policy, limit: MOST_PEOPLE },
    });
  const [first, statuses] = await Promise.all([ask(), api.call(policyStatusRoutes.list, {})]);
  const parents = new Map(
    statuses.flatMap(({ name, current }) => (current ? [[name, current.extends]] : [])),
  );
  // One page of a popular host may hold none of a small team.
  const pages = first.next && !filter.policy ? await Promise.all([...parents.keys()].map(ask)) : [first];
  const everyone = pages.flatMap(({ items }) => items).filter(({ policy }) => policy && parents.has(policy));

  const choices = [...new Set(everyone.map(askerOf))].flatMap((asker) => {
    const askers = everyone.filter((person) => askerOf(person) === asker);
    const theirs = [...new Set(askers.map(({ policy }) => policy))];
    return [...parents.keys()].flatMap((policy) => {
      const own = askers.filter((person) => person.policy === policy);
      const children = [...parents.keys()].filter((name) => parents.get(name) === policy);
      const isShared = children.filter((name) => theirs.includes(name)).length > 1;
      const [sample] = own.length > 0 ? own : isShared ? askers : [];
      return sample ? { policy, own, children, sample } : [];
    });
  });
  const answered = await Promise.all(
    choices.map(async ({ policy, own, children, sample }): Promise<Choice> => {
      const query = { target, kind: sample.kind, extension: sample.extension };
      return {
        policy,
        entry: await api.call(suggestionRoutes.entry, { params: { name: policy }, query }),
        people: new Set(own.map(({ user }) => user)).size,
        isPartial: pages.some(({ next, items }) => next && items[0]?.policy === policy),
        children,
        extensions: [...new Set([sample, ...own].flatMap(({ extension }) => extension ?? []))].slice(0, 3),
      };
    }),
  );
  return answered.toSorted((a, b) => b.people - a.people);
}
