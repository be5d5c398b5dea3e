// Adds up the rows of a part of the fleet. A million totals pass through here, so the sums lie in typed arrays.
import type { DeviceRows } from './activity-cache.js';
import { eachRow, Totals, type PackedRows } from './packed-rows.js';

export interface Part {
  devices: AsyncIterable<DeviceRows>;
  /** The period's first day. */
  from: number;
  /** Those that count, by outcome. */
  subjects: { blocked: number[]; others: number[] };
}

export interface DaySum {
  day: number;
  blocked: number;
  total: number;
}

/** Numbers the subjects from 0, the blocked ones first. With a `Map`, a list or a trend takes half as long again. */
class Places {
  readonly subjects: Float64Array;
  /** A hash table of places, at most half full. -1 is free. */
  private readonly slots: Int32Array;
  private readonly shift: number;

  constructor({ blocked, others }: Part['subjects']) {
    this.subjects = new Float64Array(blocked.concat(others));
    this.shift = Math.clz32(this.subjects.length) - 1;
    this.slots = new Int32Array(2 ** (32 - this.shift)).fill(-1);
    this.subjects.forEach((subject, place) => (this.slots[this.slotOf(subject)] = place));
  }

  /** -1 for a subject that does not count. */
  of(subject: number): number {
    return this.slots[this.slotOf(subject)] as number;
  }

  private slotOf(subject: number): number {
    const { slots, subjects } = this;
    let slot = Math.imul(subject, 0x9e3779b1) >>> this.shift;
    while (slots[slot] !== -1 && subjects[slots[slot] as number] !== subject)
      slot = (slot + 1) & (slots.length - 1);
    return slot;
  }
}

export async function countsByDay({ devices, from, subjects }: Part): Promise<DaySum[]> {
  const places = new Places(subjects);
  const days: (DaySum | undefined)[] = [];
  const add = (subject: number, day: number, count: number): void => {
    const place = places.of(subject);
    if (place < 0) return;
    const sum = (days[day - from] ??= { day, blocked: 0, total: 0 });
    sum.total += count;
    if (place < subjects.blocked.length) sum.blocked += count;
  };
  for await (const batch of devices) batch.forEach((own) => own.forEach((rows) => eachRow(rows, from, add)));
  return days.filter((sum) => sum !== undefined);
}

/** Where each figure lies among a subject's sums. With the last device, none is counted twice. */
const COUNT = 0;
const DEVICES = 1;
const LAST_DEVICE = 2;
const FIRST_MS = 3;
const LAST_MS = 4;
const TURN = 5;
const CUT_SHORT = 6;
const WIDTH = 7;

/** A stretch of `asked`, and the one before it of the same account. */
interface Run {
  start: number;
  end: number;
  earlier: Run | undefined;
}

class Sums {
  private readonly sums: Float64Array;
  private readonly totals: Totals;
  /** The place of each total that was added. */
  private asked = new Int32Array(1024);
  private length = 0;
  private readonly lastRuns = new Map<string, Run>();

  constructor(
    private readonly places: Places,
    from: number,
  ) {
    this.sums = new Float64Array(places.subjects.length * WIDTH);
    this.totals = new Totals(from);
  }

  /** A device's rows come one after another. `device` tells it from the others, and is never 0. */
  add(device: number, rows: PackedRows): void {
    const { sums, totals, length: start } = this;
    for (totals.open(rows); totals.next();) {
      const place = this.places.of(totals.subject);
      if (place < 0) continue;
      const at = place * WIDTH;
      const isFirst = sums[at + LAST_DEVICE] === 0;
      if (sums[at + LAST_DEVICE] !== device) (sums[at + DEVICES] as number)++;
      sums[at + LAST_DEVICE] = device;
      (sums[at + COUNT] as number) += totals.count;
      if (isFirst || totals.firstMs < (sums[at + FIRST_MS] as number)) sums[at + FIRST_MS] = totals.firstMs;
      if (isFirst || totals.turn < (sums[at + TURN] as number)) sums[at + TURN] = totals.turn;
      if (totals.lastMs > (sums[at + LAST_MS] as number)) sums[at + LAST_MS] = totals.lastMs;
      if (totals.cutShort) sums[at + CUT_SHORT] = 1;
      this.note(place);
    }
    if (this.length === start) return;
    this.lastRuns.set(rows.account, { start, end: this.length, earlier: this.lastRuns.get(rows.account) });
  }

  /** Those that could be among the list's first `wanted`, named as the list's columns are. */
  leading(wanted: number): object[] {
    const users = this.users();
    const figure = (place: number, which: number): number => this.sums[place * WIDTH + which] as number;
    // One device's row may rank below its number of users, so it sets no mark.
    const shared = users.filter((_, place) => figure(place, DEVICES) > 1);
    const mark = shared.sort().at(-wanted) ?? 1;
    const leading: object[] = [];
    users.forEach((count, place) => {
      if (count < mark) return;
      leading.push({
        subject_id: this.places.subjects[place],
        count: figure(place, COUNT),
        devices: figure(place, DEVICES),
        users: count,
        first_at: new Date(figure(place, FIRST_MS)),
        last_at: new Date(figure(place, LAST_MS)),
        turn: figure(place, TURN),
        cut_short: figure(place, CUT_SHORT) === 1,
      });
    });
    return leading;
  }

  /** By place. An account may be on many devices, so its runs are gone through together. */
  private users(): Int32Array {
    const users = new Int32Array(this.places.subjects.length);
    const lastAccounts = new Int32Array(users.length).fill(-1);
    for (const last of this.lastRuns.values()) {
      const account = last.start;
      for (let run: Run | undefined = last; run; run = run.earlier) {
        for (let at = run.start; at < run.end; at++) {
          const place = this.asked[at] as number;
          if (lastAccounts[place] !== account) (users[place] as number)++;
          lastAccounts[place] = account;
        }
      }
    }
    return users;
  }

  private note(place: number): void {
    if (this.length === this.asked.length) {
      const grown = new Int32Array(2 * this.length);
      grown.set(this.asked);
      this.asked = grown;
    }
    this.asked[this.length++] = place;
  }
}

/** The sums of every subject that could be among the list's first `wanted`. */
export async function leadingSums({ devices, from, subjects }: Part, wanted: number): Promise<object[]> {
  const sums = new Sums(new Places(subjects), from);
  let device = 0;
  for await (const batch of devices) {
    for (const own of batch) {
      device++;
      for (const rows of own) sums.add(device, rows);
    }
  }
  return sums.leading(wanted);
}
