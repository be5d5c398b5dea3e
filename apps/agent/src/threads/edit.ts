// Changes to the device's threads, by a handler or a worker. Each is made under the store's lock.
import { join } from 'node:path';
import { lockFile } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { applyChanges, isOpen, type ThreadStore, type Thread } from '@lockstep/threads';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { readThreads, writeThreads } from '../state/threads.js';
import { EXCEPTION_HOOKS } from './exception-hooks.js';

const LOCK_FILE = join(LAYOUT.privateFolder, 'threads.lock');
const LOCK_WAIT_MS = 30_000;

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
    if (changed.length > 0) writeThreads(root, threads, changed);
  } finally {
    lock.release();
  }
  if (ended.length > 0) await EXCEPTION_HOOKS.onSettled(root, ended);
  return result;
}

export function threadStoreOf(root: Root): ThreadStore {
  return {
    all: () => readThreads(root),
    apply: async (changes) =>
      changes.length === 0 ? [] : editThreads(root, (threads) => applyChanges(threads, changes)),
  };
}
