// Root's answers to the requests about threads.
import { randomUUID } from 'node:crypto';
import { CommandError } from '@lockstep/terminal';
import { isOpen, newThread, type Change, type Place, type Thread } from '@lockstep/threads';
import { stillRuns } from '../host/processes.js';
import type { Root } from '../host/root.js';
import { handlerFor, type Asker, type Handler } from '../state/spool/request.js';
import { readThreads } from '../state/threads.js';
import { editThreads } from './edit.js';
import { ownerOf } from './place.js';
import { addThread, editThread, listThreads, noteRun, sweepThreads, type Edit } from './requests.js';
import { workersFor } from './workers.js';

const MAX_THREADS_PER_OWNER = 2000;
const MAX_RUNS = 50;
const MAX_TRACED_CALLS = 1000;

export const THREAD_HANDLERS: Handler[] = [
  handlerFor(addThread, (root, { asker, body, at }) => openThread(root, asker, body, at)),

  handlerFor(listThreads, (root, { asker }) =>
    Promise.resolve(readThreads(root).filter((thread) => mayTouch(root, asker, thread))),
  ),

  handlerFor(editThread, (root, { asker, body, at }) =>
    change(root, asker, body.thread, (thread) => edited(thread, body.edit, at.toISOString())),
  ),

  handlerFor(sweepThreads, async (root, { asker }) => {
    const ids = new Set(
      readThreads(root).flatMap((each) => (isOpen(each) && mayTouch(root, asker, each) ? each.id : [])),
    );
    const spans = await workersFor(root).sweep({
      trigger: 'command',
      fresh: true,
      only: ({ id }) => ids.has(id),
    });
    return {
      swept: ids.size,
      settled: readThreads(root).flatMap(({ id, settledAt }) =>
        ids.has(id) && settledAt !== null ? id : [],
      ),
      warnings: [...new Set(spans.flatMap(({ warnings }) => warnings))],
      trace: spans.map((span) => ({ ...span, children: span.children.slice(0, MAX_TRACED_CALLS) })),
    };
  }),

  handlerFor(noteRun, async (root, { asker, body: { thread: name, since, ended, ...run }, at }) => {
    const activeAt = at.toISOString();
    await change(root, asker, name, (thread) => {
      const others = thread.runs.filter((each) => each.pid !== run.pid && stillRuns(each));
      return {
        runs: ended ? others : [...others, run].slice(-MAX_RUNS),
        actedAt: later(thread.actedAt, Date.parse(since) < at.getTime() ? since : activeAt),
        activeAt: later(thread.activeAt, activeAt),
        ...(ended && { lookupDue: 'fresh' }),
      };
    });
    return null;
  }),
];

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

function later(one: string, other: string): string {
  return Date.parse(one) > Date.parse(other) ? one : other;
}

function change(
  root: Root,
  asker: Asker,
  name: string,
  set: (thread: Thread) => Change['set'],
): Promise<Thread> {
  return editThreads(root, (threads) => {
    const thread = threadNamed(root, asker, threads, name);
    return (threads[threads.indexOf(thread)] = { ...thread, ...set(thread), version: thread.version + 1 });
  });
}

function edited(thread: Thread, edit: Edit, now: string): Change['set'] {
  switch (edit.action) {
    case 'settle':
      return thread.settledAt === null ? { settledAt: now, settledBy: 'hand', override: 'settled' } : {};
    case 'unsettle':
      return {
        settledAt: null,
        settledBy: null,
        override: 'active',
        actedAt: now,
        activeAt: now,
        lookupDue: 'fresh',
      };
    case 'pin':
      return { pinned: edit.on, lookupDue: 'cached' };
    case 'snooze':
      return { snoozedUntil: edit.until, lookupDue: 'cached' };
    case 'archive':
      return { archivedAt: edit.on ? (thread.archivedAt ?? now) : null, lookupDue: 'cached' };
    case 'opt-out':
      // Opting in again also hands a thread that was unsettled by hand back to the workers.
      return {
        autoSettle: !edit.on,
        lookupDue: 'cached',
        ...(!edit.on && isOpen(thread) && { override: null }),
      };
  }
}

function mayTouch(root: Root, asker: Asker, thread: Thread): boolean {
  return root.standsForRoot(asker.uid) || thread.owner.uid === asker.uid;
}

/** By its id, or the start of it. Another account's thread looks just like one that does not exist. */
function threadNamed(root: Root, asker: Asker, threads: readonly Thread[], name: string): Thread {
  const [thread, other] = threads.filter((each) => mayTouch(root, asker, each) && each.id.startsWith(name));
  if (!thread)
    throw new CommandError('not-found', `You have no thread ${name}. See: lockstep-agent thread list`);
  if (other) throw new CommandError('ambiguous', `Several threads start with ${name}. Give more of the id.`);
  return thread;
}
