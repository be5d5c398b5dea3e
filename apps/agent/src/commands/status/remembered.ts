// The part of `status` that says which accounts are judged from memory, and until when.
import { style, table } from '@lockstep/terminal';
import { standsUntil } from '../../scan/last-known.js';
import type { AccountResult } from '../../scan/scan.js';

export interface RememberedAccount {
  user: string;
  home: string;
  reason: string;
  since: string;
  /** When the scan forgets what it knew. */
  until: string;
}

export function rememberedAccount({
  account,
  home,
  lastReadAt,
  unresolvedAt,
}: AccountResult): RememberedAccount[] {
  const since = lastReadAt ?? unresolvedAt;
  if (since === undefined) return [];
  const reason =
    home && home.state !== 'read'
      ? `Its last result stands. Its home was not read, because ${home.why}.`
      : 'Its home is still scanned. No directory answers for the account.';
  return [{ user: account.name, home: account.home, reason, since, until: standsUntil(since) }];
}

export function rememberedPart(accounts: readonly RememberedAccount[]): string {
  if (accounts.length === 0) return '';
  const rows = accounts.map(({ user, home, since, until, reason }) => [user, home, since, until, reason]);
  return `${style.bold('Accounts known from an earlier scan')}\n${table(['account', 'home', 'since', 'until', 'why'], rows, '  ')}`;
}
