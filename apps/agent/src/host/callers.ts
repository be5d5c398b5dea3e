// Whoever calls the agent leaves an empty file, so that root's scan learns of accounts that no list names. The file's
// owner is all that counts, and all that root does with it is to look that uid up.
import { lstatSync, opendirSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LAYOUT } from './layout.js';
import type { Root } from './root.js';

/** Anyone can add to it, and only root can list it. */
export const CALLERS_FOLDER = join(LAYOUT.stateFolder, 'spool', 'callers');

/** A file stays that long, so that further calls cost one `lstat` and wake no scan. */
const KEPT_MS = 30 * 86_400_000;
/** Bounds one pass, even while an account keeps adding files. */
const MAX_ENTRIES = 20_000;

/** It never fails: the machine may not be enrolled, or the caller may be in a sandbox. */
export function noteCaller(root: Root): void {
  const uid = process.geteuid?.();
  if (!uid) return;
  try {
    const own = join(root.host(CALLERS_FOLDER), String(uid));
    const owner = lstatSync(own, { throwIfNoEntry: false })?.uid;
    // Another account cannot hide this one by taking its name first.
    if (owner !== uid)
      writeFileSync(owner === undefined ? own : `${own}.${Math.random()}`, '', { flag: 'wx' });
  } catch {
    // The scan also finds accounts by their processes and logins.
  }
}

/** For root: the uids that have called. It removes old files, and all but each account's own. */
export function takeCallers(root: Root): number[] {
  const uids = new Set<number>();
  try {
    const path = root.host(CALLERS_FOLDER);
    // Names as bytes: one that is not UTF-8 could otherwise never be removed.
    const folder = opendirSync(path, { encoding: 'latin1' });
    for (let met = 0, entry; met < MAX_ENTRIES && (entry = folder.readSync()); met++) {
      const file = Buffer.concat([Buffer.from(`${path}/`), Buffer.from(entry.name, 'latin1')]);
      const stats = lstatSync(file, { throwIfNoEntry: false });
      if (!stats) continue;
      uids.add(stats.uid);
      const isNote = stats.isFile() && stats.size === 0 && entry.name === String(stats.uid);
      if (!isNote || Math.abs(Date.now() - stats.ctimeMs) > KEPT_MS) remove(file, stats.isDirectory());
    }
    folder.closeSync();
  } catch {
    // Not enrolled.
  }
  return [...uids];
}

/** A folder that is not empty stays: its owner could turn a part of it into a link while it is walked. */
function remove(path: Buffer, isFolder: boolean): void {
  try {
    (isFolder ? rmdirSync : unlinkSync)(path);
  } catch {
    // It only names its owner again.
  }
}
