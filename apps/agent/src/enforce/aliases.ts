// Stores the second paths that a scan found. The scanner finds them, since looking at a mount can hang.
import { writeAtomic } from '@lockstep/disk';
import type { AliasDeny } from '@lockstep/targets';
import type { Root } from '../host/root.js';
import { ALIASES_FILE, readAliases, type StoredAlias } from '../state/aliases.js';
import { fileText } from '../state/files.js';
import { withStateLock } from '../state/lock.js';

/** Each deny slows every command of every account a little. What does not fit breaks the lock instead. */
export const MOST_ALIASES = { account: 64, device: 256 };

/** `aliases` is undefined for an account that could not be scanned. */
export interface FoundAliases {
  user: string;
  aliases: readonly AliasDeny[] | undefined;
}

/** What was not scanned keeps its denies. The accounts take turns, so that one crowds out nobody's. */
export function nextAliases(before: readonly StoredAlias[], found: readonly FoundAliases[]): StoredAlias[] {
  if (found.length === 0) return [...before];
  const ranked = found
    .flatMap(({ user, aliases = before.filter((each) => each.user === user) }) =>
      aliases.slice(0, MOST_ALIASES.account).map(({ path, forms }, rank) => ({ user, path, forms, rank })),
    )
    .sort((a, b) => a.rank - b.rank);
  const kept = new Map<string, StoredAlias>();
  for (const { user, path, forms } of ranked) {
    const key = `${path} ${forms.join()}`;
    if (kept.size < MOST_ALIASES.device && !kept.has(key)) kept.set(key, { user, path, forms });
  }
  return [...kept].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, alias]) => alias);
}

/** Whether the managed files must be written again. If the record cannot be written, the scan's findings stand. */
export async function storeAliases(root: Root, found: readonly FoundAliases[]): Promise<boolean> {
  const before = readAliases(root);
  const aliases = nextAliases(before, found);
  if (JSON.stringify(aliases) === JSON.stringify(before)) return false;
  return withStateLock(root, async () => {
    try {
      writeAtomic(root.entry(ALIASES_FILE), fileText({ format: 1, aliases }), 0o644);
      return true;
    } catch {
      return false;
    }
  });
}
