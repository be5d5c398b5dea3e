// The activity that the server does not have yet. Its file exists only while there is some.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { lockFile, makeFolder, readJson, writeAtomic } from '@lockstep/disk';
import { activityCountSchema, omittedActivitySchema, sessionCountSchema } from '@lockstep/model';
import { CommandError } from '@lockstep/terminal';
import { counterSchema, MAX_ACTIVITY_ENTRIES, nextNumber } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { isEmpty, merged, talliedSchema, type Tallied } from './tally.js';

const LOCK_WAIT_MS = 60_000;
const COUNTER_FILE = join(STATE.activity, 'counter.json');

const batchSchema = z.object({
  counter: counterSchema,
  counts: z.array(activityCountSchema),
  sessions: z.array(sessionCountSchema),
  omitted: z.array(omittedActivitySchema),
});
export type Batch = z.infer<typeof batchSchema>;

const queueSchema = z.object({
  /** What one enrolment counted is not sent as another's. */
  device: z.string(),
  /** The last note that was added. After a crash it is met again. */
  taken: z.string().nullable(),
  /** It stays as it is until it is answered, because the server may have stored it already. */
  batch: batchSchema.nullable(),
  accounts: z.array(talliedSchema.extend({ user: z.string() })),
});
export type Queue = z.infer<typeof queueSchema>;

/** Keeps the daemon and a command of root's apart. It is not the state lock, so activity delays no installation. */
export async function withActivityLock<T>(root: Root, work: () => T | Promise<T>): Promise<T> {
  // Throws after an uninstall, so that the folders are not made again.
  readIdentity(root);
  for (const folder of [STATE.activity, STATE.activityTaken]) makeFolder(root.host(folder), 0o700);
  const lock = await lockFile(join(root.host(STATE.activity), 'lock'), LOCK_WAIT_MS);
  if (!lock)
    throw new CommandError('busy', `Another lockstep-agent has held ${STATE.activity} for a minute.`);
  try {
    return await work();
  } finally {
    lock.release();
  }
}

export function hasQueue(root: Root): boolean {
  return existsSync(root.host(STATE.activityQueue));
}

export function readQueue(root: Root): Queue {
  const [stored, { device }] = [readJson(root.host(STATE.activityQueue), queueSchema), readIdentity(root)];
  if (stored.state === 'read' && stored.value.device === device) return stored.value;
  return { device, taken: null, batch: null, accounts: [] };
}

/** The caller holds the lock. */
export function writeQueue(root: Root, queue: Queue): void {
  const [path, accounts] = [root.entry(STATE.activityQueue), queue.accounts.filter((each) => !isEmpty(each))];
  const mayMeetAgain = queue.taken !== null && existsSync(join(root.host(STATE.activityTaken), queue.taken));
  if (!queue.batch && accounts.length === 0 && !mayMeetAgain) rmSync(path, { force: true });
  else writeAtomic(path, JSON.stringify({ ...queue, accounts }), 0o600);
}

export function addToQueue({ accounts }: Queue, user: string, news: Tallied): void {
  const known = accounts.find((each) => each.user === user);
  const rows = merged(known ? [known, news] : [news]);
  if (known) Object.assign(known, rows);
  else accounts.push({ user, ...rows });
}

/**
 * Moves rows into a new batch of about `maxBytes`. Accounts take turns, each with its newest rows first, so no backlog
 * delays a block that has just happened.
 */
export function fillBatch(root: Root, queue: Queue, maxBytes: number): void {
  if (queue.accounts.length === 0) return;
  let room = maxBytes;
  const fill = <Row extends object>(rowsOf: (account: Tallied) => Row[]): (Row & { user: string })[] => {
    const list: (Row & { user: string })[] = [];
    for (let before = -1; list.length > before;) {
      before = list.length;
      for (const account of queue.accounts) {
        const row = room > 0 && list.length < MAX_ACTIVITY_ENTRIES ? rowsOf(account).pop() : undefined;
        if (!row) continue;
        list.push({ user: account.user, ...row });
        room -= Buffer.byteLength(JSON.stringify(list.at(-1)));
      }
    }
    return list;
  };
  for (const { counts } of queue.accounts) counts.sort((a, b) => Date.parse(a.lastAt) - Date.parse(b.lastAt));
  const rows = {
    counts: fill(({ counts }) => counts),
    omitted: fill(({ omitted }) => omitted),
    sessions: fill(({ sessions }) => sessions),
  };
  queue.batch = { counter: nextCounter(root), ...rows };
}

/** Only for a batch that the server has certainly not stored. */
export function emptyBatch(queue: Queue): void {
  const { batch } = queue;
  if (!batch) return;
  for (const user of new Set([...batch.counts, ...batch.sessions, ...batch.omitted].map((row) => row.user))) {
    const own = (row: { user: string }): boolean => row.user === user;
    const [counts, sessions] = [batch.counts.filter(own), batch.sessions.filter(own)];
    addToQueue(queue, user, talliedSchema.parse({ counts, sessions, omitted: batch.omitted.filter(own) }));
  }
  queue.batch = null;
}

/** It outlives the queue, so that it still rises after the clock is set back. */
function nextCounter(root: Root): number {
  const last = readJson(root.host(COUNTER_FILE), counterSchema);
  const counter = nextNumber(last.state === 'read' ? last.value : 0, new Date());
  writeAtomic(root.entry(COUNTER_FILE), `${counter}\n`, 0o600);
  return counter;
}
