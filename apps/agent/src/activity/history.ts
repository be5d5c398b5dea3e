// Each account's activity by day. Root keeps it to hold the account to its share, and gives the account a copy.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { publishView, readView } from '../state/spool/outbox.js';
import { waitingNotes } from './notes.js';
import { dayOf, NOTHING, subjectOf, talliedSchema, Tally, type Tallied } from './tally.js';

export const KEPT_MS = 90 * 86_400_000;
/** The server's share is the same. */
export const MAX_SUBJECTS_PER_DAY = 500;
export const MAX_KEPT_ROWS = 5000;
const VIEW = 'activity';
const FILE_NAME = /^(\d+)\.json$/;

const historySchema = z.object({
  /** Null when no account has the uid. */
  name: z.string().nullable(),
  /** The last note that was added. After a crash it is met again. */
  taken: z.string(),
  days: talliedSchema,
});
export type History = z.infer<typeof historySchema>;

export function readHistory(root: Root, uid: number): History | null {
  const stored = readJson(pathOf(root, uid), historySchema);
  return stored.state === 'read' ? stored.value : null;
}

export function writeHistory(root: Root, uid: number, history: History): void {
  // First, because after a crash only a history that is not yet written is made again.
  publishView(root, VIEW, uid, history.days);
  writeAtomic(pathOf(root, uid), JSON.stringify(history), 0o600);
}

export function uidsWithHistory(root: Root): number[] {
  return readdirSync(root.host(STATE.activity)).flatMap(
    (name) => FILE_NAME.exec(name)?.slice(1).map(Number) ?? [],
  );
}

function pathOf(root: Root, uid: number): string {
  return join(root.host(STATE.activity), `${uid}.json`);
}

/** `news`, with what goes over the account's share of a day turned into omitted. A known subject always counts. */
export function withinShare(days: Tallied, news: Tallied): Tallied {
  const subjects = new Map<string, Set<string>>();
  const tally = new Tally().add({ ...news, counts: [] });
  const subjectsOn = (time: string): Set<string> => {
    const known = subjects.get(dayOf(time)) ?? new Set();
    subjects.set(dayOf(time), known);
    return known;
  };
  for (const row of days.counts) subjectsOn(row.lastAt).add(subjectOf(row));
  for (const row of news.counts) {
    const known = subjectsOn(row.lastAt);
    if (known.size < MAX_SUBJECTS_PER_DAY) known.add(subjectOf(row));
    if (known.has(subjectOf(row))) tally.add({ counts: [row] });
    else tally.omit(row.count, row.lastAt);
  }
  return tally.rows;
}

/** All of them by day, from the day of `since`, the latest first. When there are too many rows, the oldest become omitted. */
export function byDay(all: readonly Tallied[], since: Date): Tallied {
  const first = dayOf(since.toISOString());
  const counts = all.flatMap((each) => each.counts).filter(({ lastAt }) => lastAt >= first);
  const omitted = all.flatMap((each) => each.omitted).filter(({ at }) => at >= first);
  counts.sort((a, b) => Date.parse(b.lastAt) - Date.parse(a.lastAt));
  return new Tally({ counts: MAX_KEPT_ROWS, sessions: 0 }, dayOf).add({ counts, omitted }).rows;
}

/** The caller's own activity by day, with what root has not taken yet. */
export function ownActivity(root: Root, since: Date): Tallied {
  // In this order, a note that root takes meanwhile is not counted twice.
  const view = readView(root, VIEW, talliedSchema);
  return byDay([view.state === 'read' ? view.value : NOTHING, ...waitingNotes(root)], since);
}
