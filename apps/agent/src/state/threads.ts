// The device's threads. Only root reads the store; each account gets a copy of its own threads.
import { join } from 'node:path';
import { lockFile, readJson, writeAtomic } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { applyChanges, isOpen, threadSchema, type Thread, type ThreadBook } from '@lockstep/threads';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { publishView, readView } from './spool/outbox.js';

export const THREADS_FILE = join(LAYOUT.privateFolder, 'threads.json');
const LOCK_FILE = join(LAYOUT.privateFolder, 'threads.lock');
const LOCK_WAIT_MS = 30_000;
const VIEW = 'threads';

const storeSchema = z.object({ format: z.literal(1), threads: z.array(threadSchema) });

/** For root. */
export function readThreads(root: Root): Thread[] {
  const stored = readJson(root.host(THREADS_FILE), storeSchema);
  if (stored.state === 'read') return stored.value.threads;
  if (stored.state === 'absent') return [];
  throw new CommandError(
    'threads-damaged',
    `${THREADS_FILE} is damaged: ${stored.reason}. Restore it, or remove it to start with no threads.`,
  );
}

/** What the caller may see: every thread for root, and otherwise the caller's own. */
export function visibleThreads(root: Root): Thread[] {
  if (root.callerIsRoot) return readThreads(root);
  const view = readView(root, VIEW, storeSchema);
  if (view.state === 'read') return view.value.threads;
  if (view.state === 'absent') return [];
  throw new CommandError('threads-damaged', `Your copy of your threads is damaged: ${view.reason}.`);
}

/** For root. `edit` changes the list in place, and replaces each thread that it changes with a new object. */
export async function editThreads<T>(root: Root, edit: (threads: Thread[]) => T): Promise<T> {
  const lock = await lockFile(root.host(LOCK_FILE), LOCK_WAIT_MS);
  if (!lock) throw new CommandError('busy', `Another lockstep-agent holds ${LOCK_FILE}.`);
  let [result, ended]: [T | undefined, Thread[]] = [undefined, []];
  try {
    const threads = readThreads(root);
    const before = new Map(threads.map((thread) => [thread.id, thread]));
    result = edit(threads);
    const changed = threads.filter((thread) => before.get(thread.id) !== thread);
    ended = changed.filter((thread) => !isOpen(thread) && isOpen(before.get(thread.id) ?? thread));
    for (const thread of ended) thread.endedAt = new Date().toISOString();
    if (changed.length > 0) store(root, threads, changed);
  } finally {
    lock.release();
  }
  if (ended.length > 0) await (await import('../threads/seam.js')).SEAM.onSettled(root, ended);
  return result;
}

function store(root: Root, threads: Thread[], changed: Thread[]): void {
  writeAtomic(root.entry(THREADS_FILE), JSON.stringify({ format: 1, threads }), 0o600);
  for (const uid of new Set(changed.map(({ owner }) => owner.uid))) {
    publishView(root, VIEW, uid, { format: 1, threads: threads.filter(({ owner }) => owner.uid === uid) });
  }
}

export function bookOf(root: Root): ThreadBook {
  return {
    all: () => readThreads(root),
    apply: async (changes) =>
      changes.length === 0 ? [] : editThreads(root, (threads) => applyChanges(threads, changes)),
  };
}
