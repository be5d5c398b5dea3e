// Codex reads one file, which other tools may want too. It is Lockstep's from when the agent first writes it.
import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { draftOf, makeFolder, writeAtomic } from '@lockstep/disk';
import { CODEX_MARK } from '@lockstep/targets';
import { sha256Hex } from '@lockstep/trust';
import { restoreModes } from '../../state/folders.js';
import { DRIFT_WORDS, keepFile } from '../../host/kept-file.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { readSmallFile } from '../../host/small-file.js';
import type { Ledger } from '../../state/ledger.js';

const { codexFile: FILE, codexFolder: FOLDER } = LAYOUT;
/** The last text without the mark that a repair wrote over. It may have been another tool's only copy. */
const DISPLACED = join(LAYOUT.privateFolder, 'displaced-requirements.toml');

/** On Windows any account can make these first, as junctions to wherever SYSTEM should write or delete. */
export const UNTRUSTED_FOLDERS = process.platform === 'win32' ? [dirname(FOLDER), FOLDER] : [];

export function isMarked(bytes: Buffer): boolean {
  return bytes.subarray(0, CODEX_MARK.length).toString() === CODEX_MARK;
}

/**
 * Installs or repairs the file, unless it is someone else's. `written` is the agent's claim, and is updated: it
 * outlasts an edit that removes the mark, and the mark outlasts a lost ledger.
 */
export function keepCodexFile(
  root: Root,
  content: string,
  written: Ledger['written'],
  tampered: (code: string, what: string) => void,
): void {
  const link = redirection(root);
  if (link)
    throw new Error(`${link} is a link. Delete it, and make a folder that only administrators can change`);
  const found = look(root);
  const isUnmarked = found !== 'absent' && !(found && isMarked(found));
  if (isUnmarked && written[FILE] === undefined) return;
  if (isUnmarked && found) writeAtomic(root.entry(DISPLACED), found, 0o600);

  if (!existsSync(root.host(FOLDER))) {
    makeFolder(root.host(FOLDER), 0o755);
    written[FOLDER] = 'created';
  }
  if (written[FOLDER] && restoreModes(root, [FOLDER]).length > 0)
    tampered('codex-folder-mode-changed', `${FOLDER} had its mode changed`);
  const [drift, hash] = [keepFile(root, FILE, content), sha256Hex(content)];
  const copy = isUnmarked && found ? ` (that text is kept as ${DISPLACED})` : '';
  if (drift && written[FILE] === hash)
    tampered(`codex-file-${drift}`, `${FILE} ${DRIFT_WORDS[drift]}${copy}`);
  written[FILE] = hash;
}

/** Gives up the claim, and says whether the file was removed. One that has lost its mark stays. */
export function releaseCodexFile(root: Root, written: Ledger['written']): boolean {
  if (written[FILE] === undefined) return false;
  const removed = !redirection(root) && removeOwn(root, written[FOLDER] !== undefined);
  delete written[FILE];
  delete written[FOLDER];
  return removed;
}

function removeOwn(root: Root, madeFolder: boolean): boolean {
  const found = look(root);
  const isOwn = found instanceof Buffer && isMarked(found);
  for (const path of [draftOf(FILE), ...(isOwn ? [FILE] : [])]) rmSync(root.entry(path), { force: true });
  const folder = root.entry(FOLDER);
  const isFolder = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
  if (madeFolder && isFolder && readdirSync(folder).length === 0) rmdirSync(folder);
  return isOwn;
}

function redirection(root: Root): string | undefined {
  return UNTRUSTED_FOLDERS.find((folder) =>
    lstatSync(root.entry(folder), { throwIfNoEntry: false })?.isSymbolicLink(),
  );
}

/** Null for a link, a folder, or whatever else cannot be read as a file. */
function look(root: Root): Buffer | 'absent' | null {
  if (!existsSync(root.host(FOLDER))) return 'absent';
  const stats = lstatSync(root.entry(FILE), { throwIfNoEntry: false });
  if (!stats) return 'absent';
  const file = stats.isFile() ? readSmallFile(root.entry(FILE), 16) : null;
  return file?.state === 'read' ? file.bytes : null;
}
