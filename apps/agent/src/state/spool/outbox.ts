// What root leaves for one account to read.
import { randomUUID } from 'node:crypto';
import { chmodSync, chownSync, lstatSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readJson, type Stored } from '@lockstep/disk';
import type * as z from 'zod';
import type { Root } from '../../host/root.js';
import { SPOOL } from './folders.js';
import type { Answer } from './request.js';

const ANSWER_LIFE_MS = 10 * 60_000;
export const MAX_ANSWERS_PER_ASKER = 50;

export function leaveAnswer(root: Root, uid: number, id: string, answer: Answer): void {
  const path = join(root.host(SPOOL.answers), `${id}.json`);
  // The owner of a `--root` folder cannot chown, so there the answer is readable and only its random name protects it.
  writeFor(canGiveTo(uid) ? uid : null, path, answer);
}

/** Removes old answers, and each account's beyond its newest. */
export function pruneAnswers(root: Root): void {
  const folder = root.host(SPOOL.answers);
  const answers = readdirSync(folder).flatMap((name) => {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? [{ name, stats }] : [];
  });
  const counts = new Map<number, number>();
  for (const { name, stats } of answers.sort((a, b) => b.stats.ctimeMs - a.stats.ctimeMs)) {
    const count = (counts.get(stats.uid) ?? 0) + 1;
    counts.set(stats.uid, count);
    if (count > MAX_ANSWERS_PER_ASKER || Date.now() - stats.ctimeMs > ANSWER_LIFE_MS)
      rmSync(join(folder, name), { force: true });
  }
}

/** Keeps a copy that only `uid` and root can read. Its owner could edit it, so root must never rely on it. */
export function publishView(root: Root, name: string, uid: number, value: unknown): void {
  if (canGiveTo(uid)) writeFor(uid, viewPath(root, name, uid), value);
}

/** The caller's own copy. */
export function readView<T>(root: Root, name: string, schema: z.ZodType<T>): Stored<T> {
  return readJson(viewPath(root, name, process.geteuid?.() ?? 0), schema);
}

function viewPath(root: Root, name: string, uid: number): string {
  return join(root.host(SPOOL.views), `${name}-${uid}.json`);
}

function canGiveTo(uid: number): boolean {
  return [0, uid].includes(process.geteuid?.() ?? -1);
}

function writeFor(uid: number | null, path: string, value: unknown): void {
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    writeFileSync(draft, JSON.stringify(value), { flag: 'wx', mode: 0o400 });
    if (uid === null) chmodSync(draft, 0o444);
    else chownSync(draft, uid, -1);
    renameSync(draft, path);
  } finally {
    // On a full disk each attempt would otherwise leave an empty file.
    rmSync(draft, { force: true });
  }
}
