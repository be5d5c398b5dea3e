// A note is a file in which an account leaves its activity for root. Notes have a folder of their own in the spool, so
// they take nothing from the account's share of requests. A writer adds to a note of its account that still waits, so
// however long the agent is down, an account has no more notes than it had writers at one moment.
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  opendirSync,
  readdirSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { keepSpoolFolders, SPOOL } from '../state/spool/folders.js';
import { readDropped } from '../state/spool/inbox.js';
import { merged, NOTHING, talliedSchema, WAITING_LIMITS, type Tallied } from './tally.js';

/** `held`: a writer is adding to it. The uid only helps a writer to find its own; root goes by the file's owner. */
export const NOTE_NAME = /^\d{1,10}-[0-9a-f]{32}\.(json|held|draft)$/;
/** A note that is full of the longest names fits. */
export const MAX_NOTE_BYTES = 2 * 2 ** 20;
/** Another account may have filled the folder. */
const MAX_NAMES_READ = 5000;

const { counts, sessions, omitted } = talliedSchema.shape;
/** Lengths first, so that a long list of wrong rows costs no message for each. */
const listOf = <Row>(rows: z.ZodType<Row[], unknown[]>, most: number): z.ZodType<Row[]> =>
  z.array(z.unknown()).max(most).pipe(rows);
const noteSchema = z.object({
  format: z.literal(1),
  counts: listOf(counts, WAITING_LIMITS.counts),
  sessions: listOf(sessions, WAITING_LIMITS.sessions),
  omitted: listOf(omitted, WAITING_LIMITS.sessions),
});

/** Null unless the file is a note that `uid` wrote. */
export function readNote(path: string, uid: number): Tallied | null {
  return readDropped(path, uid, noteSchema, MAX_NOTE_BYTES)?.value ?? null;
}

/**
 * Adds to the caller's note, or throws and adds nothing. Whoever renames a note has it, so no row is counted twice. A
 * writer that dies leaves the note whole, and root takes it later.
 */
export function leaveNote(root: Root, news: Tallied): void {
  if (root.callerIsRoot && existsSync(root.host(SPOOL.requests))) keepSpoolFolders(root);
  const name = join(root.host(SPOOL.activity), `${ownUid()}-${randomBytes(16).toString('hex')}`);
  const [draft, held] = [`${name}.draft`, `${name}.held`];
  const holds = ownNotes(root).some((path) => isRenamed(path, held));
  try {
    const earlier = (holds && readNote(held, ownUid())) || NOTHING;
    const note = { format: 1, ...merged([earlier, news]) };
    writeFileSync(draft, JSON.stringify(note), { flag: 'wx', mode: 0o600 });
    // The owner of a `--root` folder cannot read another's private file.
    if (root.owner !== 0 && root.owner !== ownUid()) chmodSync(draft, 0o644);
    renameSync(draft, held);
  } finally {
    rmSync(draft, { force: true });
    isRenamed(held, `${name}.json`);
  }
}

/** What the caller has left, and root has not yet taken. */
export function waitingNotes(root: Root): Tallied[] {
  try {
    return ownNotes(root).flatMap((path) => readNote(path, ownUid()) ?? []);
  } catch {
    return [];
  }
}

/** For root, at a new enrolment: what was recorded for one server is not sent to another. */
export function dropNotes(root: Root): void {
  const folder = root.host(SPOOL.activity);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    try {
      if (NOTE_NAME.test(name)) unlinkSync(join(folder, name));
    } catch {
      // It has gone, or is no file and so no note.
    }
  }
}

function ownNotes(root: Root): string[] {
  const path = root.host(SPOOL.activity);
  const [folder, notes] = [opendirSync(path), [] as string[]];
  try {
    for (let met = 0, entry; met < MAX_NAMES_READ && (entry = folder.readSync()); met++) {
      if (!entry.name.startsWith(`${ownUid()}-`) || NOTE_NAME.exec(entry.name)?.[1] !== 'json') continue;
      const note = join(path, entry.name);
      if (lstatSync(note, { throwIfNoEntry: false })?.uid === ownUid()) notes.push(note);
    }
  } finally {
    folder.closeSync();
  }
  return notes;
}

function ownUid(): number {
  return process.geteuid?.() ?? 0;
}

export function isRenamed(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch {
    return false;
  }
}
