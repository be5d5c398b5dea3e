import { ApiProblem } from '../http/api-problem.js';
import type { Identity } from '../people/rights.js';
import type { ExceptionRow } from './exception.entity.js';

/** `CORP\Kim`, `kim@example.com` and `kim` are taken for one person. */
function bare(name: string): string {
  return name
    .normalize('NFKC')
    .trim()
    .toLowerCase()
    .replace(/^.*\\|(?<=.)@.*$/g, '');
}

/** The asker is an account on a device and the approver a person, so they are matched by name and by ownership. */
export function refuseOwn({ user, ownerThen }: ExceptionRow, owner: string | null, by: Identity): void {
  for (const holder of by.holders) {
    const is = (name: string | null): boolean => name !== null && bare(name) === bare(holder);
    if (![user, ownerThen, owner].some(is)) continue;
    const who = holder === by.name ? 'You' : `${holder}, who made your token,`;
    const why = is(user) ? `asked for this, as the account ${user}` : 'may have asked for this, as its owner';
    throw new ApiProblem('own-change', `${who} ${why} on the device. Someone else must approve it.`);
  }
}
