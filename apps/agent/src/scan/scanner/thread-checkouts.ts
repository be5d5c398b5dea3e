// The scan's side of threads.
import { containsPath } from '@lockstep/settings';
import { chooseCheckout, isOpen, type Thread } from '@lockstep/threads';
import type { Account } from '../../host/accounts.js';
import type { Files } from '../../host/files.js';
import type { Root } from '../../host/root.js';
import { visibleThreads } from '../../state/threads.js';

/** Call it before the scanner takes an account's rights. What it returns gives that account's threads' checkouts. */
export function threadCheckouts(root: Root): (files: Files, account: Account) => string[] {
  let threads: Thread[] = [];
  try {
    threads = visibleThreads(root).filter(isOpen);
  } catch {
    // The workers report a damaged store. The scan still has every project that the client knows.
  }
  return (files, { uid, home }) =>
    threads
      .filter(
        ({ owner, project }) =>
          owner.uid === uid || (root.standsForRoot(owner.uid) && containsPath(home, project)),
      )
      .map((thread) =>
        chooseCheckout(thread, (marker) => {
          const { stats, obstacle, links } = files.find(marker);
          if (obstacle !== undefined) return 'error';
          return stats || links.length > 0 ? 'present' : 'absent';
        }),
      );
}
