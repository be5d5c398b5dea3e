import { randomUUID } from 'node:crypto';
import { CommandError } from '@lockstep/terminal';
import { isOpen, newThread, type Place, type Thread } from '@lockstep/threads';
import type { Root } from '../host/root.js';
import type { Asker } from '../state/spool/request.js';
import { editThreads } from '../state/threads.js';
import { ownerOf } from './owner.js';

const MAX_THREADS_PER_OWNER = 2000;

/**
 * For a spool handler: the asker's open thread at `place`, which is created if there is none. The command finds
 * the place with `currentPlace`, and its request checks it with `placeSchema`.
 */
export function openThread(root: Root, asker: Asker, place: Place, at: Date): Promise<Thread> {
  const owner = ownerOf(root, asker, place.project);
  return editThreads(root, (threads) => {
    const own = threads.filter((thread) => thread.owner.uid === owner.uid);
    const same = ({ project, worktree, branch }: Thread): boolean =>
      project === place.project && worktree === place.worktree && branch === place.branch;
    const found = own.find((thread) => isOpen(thread) && same(thread));
    if (found) return found;
    if (own.length >= MAX_THREADS_PER_OWNER) {
      const oldest = own.find((thread) => !isOpen(thread));
      if (!oldest)
        throw new CommandError(
          'too-many-threads',
          `You have ${own.length} open threads. Settle or archive some.`,
        );
      threads.splice(threads.indexOf(oldest), 1);
    }
    const thread = newThread(randomUUID(), owner, place, at);
    threads.push(thread);
    return thread;
  });
}
