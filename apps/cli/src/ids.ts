import { CommandError } from '@lockstep/terminal';

/** The one item whose id starts with `start`. */
export function withIdFrom<T extends { id: string }>(start: string, items: readonly T[], noun: string): T {
  const [match, ...others] = items.filter(({ id }) => start !== '' && id.startsWith(start));
  if (!match) throw new CommandError('not-found', `No ${noun} has the id "${start}".`);
  if (others.length > 0)
    throw new CommandError('ambiguous', `Several ids start with "${start}". Give more of it.`);
  return match;
}
