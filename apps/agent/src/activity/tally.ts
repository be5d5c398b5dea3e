// One account's activity, added up. A process, the spool, the queue and the history all hold it in this form, each
// within a limit. What does not fit is counted as omitted.
import { activityCountSchema, omittedActivitySchema, sessionCountSchema } from '@lockstep/model';
import * as z from 'zod';

/** The most that a batch can say of one row. */
const MAX_COUNT = 1_000_000;
const MAX_OMITTED_DAYS = 100;

export interface Limits {
  counts: number;
  sessions: number;
}

/** How many rows of one account may wait, in the spool or for the server. */
export const WAITING_LIMITS: Limits = { counts: 2000, sessions: 500 };

/** It names no account: that is the owner of the file. */
export const talliedSchema = z.object({
  counts: z.array(activityCountSchema.omit({ user: true })),
  sessions: z.array(sessionCountSchema.omit({ user: true })),
  omitted: z.array(omittedActivitySchema.omit({ user: true })),
});
export type Tallied = z.infer<typeof talliedSchema>;
export type Count = Tallied['counts'][number];
export type Sessions = Tallied['sessions'][number];
export type Omitted = Tallied['omitted'][number];

export const NOTHING: Tallied = { counts: [], sessions: [], omitted: [] };

/** Times are in UTC, so the start of one names its hour or its day. */
export const hourOf = (time: string): string => time.slice(0, 13);
export const dayOf = (time: string): string => time.slice(0, 10);

export function subjectOf({ kind, target, outcome, extension = '' }: Count): string {
  return `${kind} ${target} ${outcome} ${extension}`;
}

export function isEmpty({ counts, sessions, omitted }: Tallied): boolean {
  return counts.length + sessions.length + omitted.length === 0;
}

export function withTimes({ counts, sessions, omitted }: Tallied, change: (time: string) => string): Tallied {
  const moved = <Row extends Span>(row: Row): Row => ({
    ...row,
    firstAt: change(row.firstAt),
    lastAt: change(row.lastAt),
  });
  return {
    counts: counts.map(moved),
    sessions: sessions.map(moved),
    omitted: omitted.map((row) => ({ ...row, at: change(row.at) })),
  };
}

export class Tally {
  readonly #counts = new Map<string, Count>();
  readonly #sessions = new Map<string, Sessions>();
  readonly #omitted = new Map<string, Omitted>();

  /** @param periodOf Rows of one subject and one period are added up. */
  constructor(
    private readonly limits: Limits = WAITING_LIMITS,
    private readonly periodOf: (time: string) => string = hourOf,
  ) {}

  add({ counts = [], sessions = [], omitted = [] }: Partial<Tallied>): this {
    for (const row of counts) {
      const key = `${this.periodOf(row.lastAt)} ${subjectOf(row)}`;
      if (!addRow(this.#counts, key, row, this.limits.counts)) this.omit(row.count, row.lastAt);
    }
    for (const row of sessions) {
      const { client, version, policy, lastAt } = row;
      const key = `${this.periodOf(lastAt)} ${client} ${version} ${policy.revision} ${policy.name}`;
      addRow(this.#sessions, key, row, this.limits.sessions);
    }
    for (const { count, at } of omitted) this.omit(count, at);
    return this;
  }

  omit(count: number, at: string): void {
    const known = this.#omitted.get(dayOf(at));
    if (!known && this.#omitted.size >= MAX_OMITTED_DAYS) return;
    this.#omitted.set(dayOf(at), { count: sum(known?.count ?? 0, count), at: later(known?.at ?? at, at) });
  }

  get rows(): Tallied {
    return {
      counts: [...this.#counts.values()],
      sessions: [...this.#sessions.values()],
      omitted: [...this.#omitted.values()],
    };
  }
}

/**
 * All of them as one, within the limits of what may wait. With too many hours, rows are added up by day, which is all
 * that the server keeps. With too many still, the oldest days lose their latest rows.
 */
export function merged(all: readonly Tallied[]): Tallied {
  const inOrder = <Row extends Span>(rows: Row[]): Row[] =>
    rows.sort((a, b) => compare(dayOf(b.lastAt), dayOf(a.lastAt)) || compare(a.firstAt, b.firstAt));
  const rows = {
    counts: inOrder(all.flatMap(({ counts }) => counts)),
    sessions: inOrder(all.flatMap(({ sessions }) => sessions)),
    omitted: all.flatMap(({ omitted }) => omitted),
  };
  const byHour = new Tally().add(rows).rows;
  const fits =
    byHour.counts.length < WAITING_LIMITS.counts && byHour.sessions.length < WAITING_LIMITS.sessions;
  return fits ? byHour : new Tally(WAITING_LIMITS, dayOf).add(rows).rows;
}

/** False when the row is new and there is no room for it. */
function addRow<Row extends Count | Sessions>(
  rows: Map<string, Row>,
  key: string,
  row: Row,
  limit: number,
): boolean {
  const known = rows.get(key);
  if (!known && rows.size >= limit) return false;
  rows.set(key, known ? { ...row, ...spanOf(known, row), count: sum(known.count, row.count) } : row);
  return true;
}

export type Span = Pick<Count, 'firstAt' | 'lastAt'>;

export function spanOf(one: Span, other: Span): Span {
  return {
    firstAt: one.firstAt < other.firstAt ? one.firstAt : other.firstAt,
    lastAt: later(one.lastAt, other.lastAt),
  };
}

const compare = (one: string, other: string): number => Number(one > other) - Number(one < other);
const later = (one: string, other: string): string => (one > other ? one : other);
const sum = (one: number, other: number): number => Math.min(one + other, MAX_COUNT);
