// The stored threads. Only root reads the store; each account gets a copy of its own threads.
import { join, isAbsolute, normalize } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { threadSchema, type Thread, type Place } from '@lockstep/threads';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { publishView, readView } from './spool/outbox.js';

export const THREADS_FILE = join(LAYOUT.privateFolder, 'threads.json');
const VIEW = 'threads';

const folderSchema = z
  .string()
  .max(4096)
  .refine((path) => isAbsolute(path) && normalize(path) === path && !path.includes('\0'), 'not a full path');

/** git's rules for the name of a reference. */
const NO_BRANCH = /^[-/]|[/.]$|(^|\/)\.|\.lock(\/|$)|\.\.|\/\/|@\{|^(@|HEAD)$|[\p{Cc}\p{Cs} ~^:?*[\\]/u;
export const branchSchema = z
  .string()
  .min(1)
  .max(255)
  .refine((name) => !NO_BRANCH.test(name), 'git allows no branch of that name');

/** With inside paths. */
export const placeSchema = z.object({
  project: folderSchema,
  worktree: folderSchema.nullable(),
  branch: branchSchema.nullable(),
}) satisfies z.ZodType<Place>;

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

/** The caller holds the store's lock. The owners of the `changed` threads get a new copy. */
export function writeThreads(root: Root, threads: Thread[], changed: Thread[]): void {
  writeAtomic(root.entry(THREADS_FILE), JSON.stringify({ format: 1, threads }), 0o600);
  for (const uid of new Set(changed.map(({ owner }) => owner.uid))) {
    publishView(root, VIEW, uid, { format: 1, threads: threads.filter(({ owner }) => owner.uid === uid) });
  }
}
