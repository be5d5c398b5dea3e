// Root's side of the notes. Any account can write anything in one, so its owner says whose it is, and every value is
// checked again.
import { randomUUID } from 'node:crypto';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseEndpoint } from '@lockstep/settings';
import { accountName } from '../host/accounts.js';
import type { Root } from '../host/root.js';
import { keepSpoolFolders, SPOOL } from '../state/spool/folders.js';
import { discard, entriesOf, isAbandoned } from '../state/spool/inbox.js';
import { STATE } from '../state/files.js';
import { readLedger } from '../state/ledger.js';
import { byDay, KEPT_MS, readHistory, uidsWithHistory, withinShare, writeHistory } from './history.js';
import { isRenamed, MAX_NOTE_BYTES, NOTE_NAME, readNote } from './notes.js';
import { addToQueue, readQueue, withActivityLock, writeQueue } from './queue.js';
import { nameAsText, targetOf } from './record.js';
import { dayOf, merged, NOTHING, WAITING_LIMITS, withTimes, type Span, type Tallied } from './tally.js';

/** What is read of one account's notes in one pass. Each note beyond that counts as one omitted. */
export const MAX_NOTES_READ = 200;
const MAX_BYTES_READ = 2 * MAX_NOTE_BYTES;
const MAX_ROWS_READ = 2 * WAITING_LIMITS.counts;
/** The rest wait for the next pass. */
const MAX_NEW_UIDS_PER_PASS = 20;
/** One person can own thousands of uids, through a container. So a uid with no name has a share only while there are few. */
export const MAX_ACCOUNTS_FOR_NAMELESS = 20;
export const NAMELESS = 'other uids';

/** Counts every note that waits. After a crash at any point, each is still counted once. */
export function takeNotes(root: Root): Promise<void> {
  return withActivityLock(root, async () => {
    keepSpoolFolders(root);
    await countClaimed(root);
    await claim(root);
    await countClaimed(root);
  });
}

/** Moves notes to a folder of root's, out of the reach of their writers. */
async function claim(root: Root): Promise<void> {
  const [known, fresh] = [new Set(uidsWithHistory(root)), new Set<number>()];
  for await (const { name, path, stats } of entriesOf(root.host(SPOOL.activity))) {
    const ending = stats.isFile() ? NOTE_NAME.exec(name)?.[1] : undefined;
    if (ending !== undefined && ending !== 'json' && !isAbandoned(stats)) continue;
    if (ending === undefined || ending === 'draft') {
      await discard(root, path);
      continue;
    }
    if (!known.has(stats.uid) && fresh.size < MAX_NEW_UIDS_PER_PASS) fresh.add(stats.uid);
    if (known.has(stats.uid) || fresh.has(stats.uid))
      isRenamed(path.toString(), join(root.host(STATE.activityTaken), randomUUID()));
  }
}

/**
 * The queue and each history record the name of the last note, which is removed last. So after a crash they know
 * whether they have these notes. The queue is written first, so that a second attempt applies the same shares.
 */
async function countClaimed(root: Root): Promise<void> {
  const folder = root.host(STATE.activityTaken);
  const names = readdirSync(folder).sort();
  const [taken, now] = [names.at(-1), new Date()];
  if (taken === undefined) return;
  const accounts = await readAccounts(root, names, now);
  const queue = readQueue(root);
  // An ephemeral device that has retired calls its server no more.
  if (queue.taken !== taken && !readLedger(root).retired) {
    for (const { user, news } of accounts) addToQueue(queue, user, news);
    writeQueue(root, { ...queue, taken });
  }
  for (const { uid, name, user, stored, days, news } of accounts) {
    if (user !== NAMELESS && stored !== taken)
      writeHistory(root, uid, { name, taken, days: byDay([days, news], new Date(now.getTime() - KEPT_MS)) });
  }
  for (const name of names) await discard(root, join(folder, name));
}

interface Account {
  uid: number;
  name: string | null;
  /** What the server calls it. */
  user: string;
  /** Its history, and the last note in that. */
  days: Tallied;
  stored: string | undefined;
  news: Tallied;
}

async function readAccounts(root: Root, names: string[], now: Date): Promise<Account[]> {
  const byOwner = new Map<number, string[]>();
  for (const name of names) {
    const path = join(root.host(STATE.activityTaken), name);
    const { uid } = lstatSync(path);
    if (!byOwner.get(uid)?.push(path)) byOwner.set(uid, [path]);
  }
  const [accounts, known] = [[] as Account[], new Set(uidsWithHistory(root))];
  for (const [uid, paths] of byOwner) {
    const history = readHistory(root, uid);
    // A directory service that is down renames nobody.
    const name = (await accountName(root, uid)) ?? history?.name ?? null;
    if (name !== null || known.size < MAX_ACCOUNTS_FOR_NAMELESS) known.add(uid);
    // A uid that was given to someone else starts afresh.
    const earlier = history && (history.name ?? name) === name ? history.days : NOTHING;
    // The clock may have been set back.
    const days = withTimes(earlier, (time) => (Date.parse(time) > now.getTime() ? now.toISOString() : time));
    const news = withinShare(days, readNotes(uid, paths, known.has(uid) ? MAX_NOTES_READ : 0, now));
    const user = name ?? (known.has(uid) ? `uid ${uid}` : NAMELESS);
    accounts.push({ uid, name, user, days, stored: history?.taken, news });
  }
  return accounts;
}

function readNotes(uid: number, paths: string[], most: number, now: Date): Tallied {
  const unread = { ...NOTHING, omitted: [{ count: 1, at: now.toISOString() }] };
  let [bytes, rows] = [0, 0];
  const notes = paths.map((path, index) => {
    bytes += Math.min(lstatSync(path).size, MAX_NOTE_BYTES);
    const note = index < most && bytes <= MAX_BYTES_READ && rows < MAX_ROWS_READ && readNote(path, uid);
    if (!note) return unread;
    rows += note.counts.length + note.sessions.length + note.omitted.length;
    return checked(note, now);
  });
  return merged(notes);
}

/** The note as a recorder would have written it. */
function checked(note: Tallied, now: Date): Tallied {
  // A time that cannot be right is forged, or from before the clock was set.
  const timed = withTimes(note, (time) => {
    const ageMs = now.getTime() - Date.parse(time);
    return (ageMs >= 0 && ageMs <= KEPT_MS ? new Date(time) : now).toISOString();
  });
  const firstOf = ({ firstAt, lastAt }: Span): string =>
    dayOf(firstAt) === dayOf(lastAt) && firstAt < lastAt ? firstAt : lastAt;
  const { omitted } = timed;
  const counts = timed.counts.flatMap(({ extension: given, ...row }) => {
    const [endpoint, extension] = [parseEndpoint(row.target), nameAsText(given)];
    const target = endpoint && targetOf(endpoint);
    if (target) return { ...row, target, ...(extension && { extension }), firstAt: firstOf(row) };
    omitted.push({ count: row.count, at: row.lastAt });
    return [];
  });
  return { counts, sessions: timed.sessions.map((row) => ({ ...row, firstAt: firstOf(row) })), omitted };
}
