// Rows of `activity` as plain numbers, which are added up here many times faster than a database can.
import { endianness } from 'node:os';
import { DAY_MS } from './days.js';

/** What one account of a device recorded through one extension, in the order of subject and day. */
export interface PackedRows {
  account: string;
  extension: string;
  words: Int32Array;
}

/** Where each part of a row lies among its words. Times are in milliseconds since its day began. */
const SUBJECT_HIGH = 0;
const SUBJECT_LOW = 1;
const DAY_TURN_CUT = 2;
const COUNT = 3;
const FIRST = 4;
const LAST = 5;
const WIDTH = 6;
/** What seven bits hold. */
const MAX_TURN = 127;

const inDay = (time: string): string =>
  `int4send(CAST((date_part('epoch', ${time}) - day * CAST(86400 AS bigint)) * 1000 AS integer))`;

/** The SQL aggregate whose text `unpack` reads. */
export const PACKED = `replace(encode(string_agg(
  int8send(subject_id) || int4send(day * 256 + turn * 2 + CAST(cut_short AS integer)) || int4send(count)
    || ${inDay('first_at')} || ${inDay('last_at')}, '' ORDER BY subject_id, day), 'base64'), E'\\n', '')`;

export function unpack(text: string): Int32Array {
  const words = new Int32Array(Buffer.byteLength(text, 'base64') / 4);
  const bytes = Buffer.from(words.buffer);
  bytes.write(text, 'base64');
  if (endianness() === 'LE') bytes.swap32();
  return words;
}

/** Without the rows of earlier days. */
export function since(rows: PackedRows, day: number): PackedRows {
  const { words } = rows;
  let length = 0;
  for (let at = 0; at < words.length; at += WIDTH) if (dayAt(words, at) >= day) length += WIDTH;
  if (length === words.length) return rows;
  const later = new Int32Array(length);
  for (let at = 0, to = 0; at < words.length; at += WIDTH)
    if (dayAt(words, at) >= day)
      for (let word = at; word < at + WIDTH; word++) later[to++] = words[word] as number;
  return { ...rows, words: later };
}

function dayAt(words: Int32Array, at: number): number {
  return (words[at + DAY_TURN_CUT] as number) >> 8;
}

function subjectAt(words: Int32Array, at: number): number {
  const high = words[at + SUBJECT_HIGH] as number;
  const low = (words[at + SUBJECT_LOW] as number) >>> 0;
  // The first branch keeps a small number an integer, which is far quicker to look up.
  return high === 0 ? low : high * 2 ** 32 + low;
}

/** Steps through the sum of each subject's rows, from the day `from` until now. It makes no object for any. */
export class Totals {
  subject = 0;
  /** On how many days it was recorded. */
  days = 0;
  count = 0;
  /** The lowest. */
  turn = 0;
  cutShort = false;
  private words: Int32Array = new Int32Array();
  /** Where its first row begins, and where its last one ends. */
  private start = 0;
  private end = 0;

  constructor(private readonly from: number) {}

  open({ words }: PackedRows): void {
    this.words = words;
    this.end = 0;
  }

  /** False after the last. */
  next(): boolean {
    const { words, from } = this;
    let at = this.end;
    while (at < words.length && dayAt(words, at) < from) at += WIDTH;
    if (at === words.length) return false;
    this.start = at;
    this.subject = subjectAt(words, at);
    let count = 0;
    let turn = MAX_TURN;
    let cut = 0;
    do {
      const bits = words[at + DAY_TURN_CUT] as number;
      count += words[at + COUNT] as number;
      turn = Math.min(turn, (bits >> 1) & MAX_TURN);
      cut |= bits & 1;
      at += WIDTH;
    } while (at < words.length && subjectAt(words, at) === this.subject);
    this.end = at;
    this.days = (at - this.start) / WIDTH;
    this.count = count;
    this.turn = turn;
    this.cutShort = cut === 1;
    return true;
  }

  get firstMs(): number {
    return dayAt(this.words, this.start) * DAY_MS + (this.words[this.start + FIRST] as number);
  }

  get lastMs(): number {
    const at = this.end - WIDTH;
    return dayAt(this.words, at) * DAY_MS + (this.words[at + LAST] as number);
  }
}

export function eachRow(
  { words }: PackedRows,
  from: number,
  visit: (subject: number, day: number, count: number) => void,
): void {
  for (let at = 0; at < words.length; at += WIDTH) {
    const day = dayAt(words, at);
    if (day >= from) visit(subjectAt(words, at), day, words[at + COUNT] as number);
  }
}
