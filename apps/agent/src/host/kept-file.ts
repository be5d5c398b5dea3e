// Keeps a file of the agent's at the content, mode and owner that it should have, and says how it had drifted.
import { lstatSync, readFileSync, rmSync, chmodSync } from 'node:fs';
import { writeAtomic } from '@lockstep/disk';
import type { Root } from './root.js';

export type Drift = 'deleted' | 'replaced' | 'edited' | 'mode-changed' | 'owner-changed';

export const DRIFT_WORDS: Record<Drift, string> = {
  deleted: 'was deleted',
  replaced: 'was replaced by something that is not a file',
  edited: 'was edited',
  'mode-changed': 'had its mode changed',
  'owner-changed': 'was given to another owner',
};

/** How a world-readable file of the agent's differs from what it should be, or null when it does not. */
function driftOf(root: Root, path: string, content: string | Buffer, mode: number): Drift | null {
  const stats = lstatSync(root.entry(path), { throwIfNoEntry: false });
  if (!stats) return 'deleted';
  if (!stats.isFile()) return 'replaced';
  if (process.platform !== 'win32') {
    if ((stats.mode & 0o7777) !== mode) return 'mode-changed';
    if (!root.standsForRoot(stats.uid)) return 'owner-changed';
  }
  const expected = Buffer.from(content);
  return stats.size === expected.length && readFileSync(root.entry(path)).equals(expected) ? null : 'edited';
}

/** Makes the file hold `content`, and says how it differed. */
export function keepFile(root: Root, path: string, content: string | Buffer, mode = 0o644): Drift | null {
  const drift = driftOf(root, path, content, mode);
  if (drift === null) return null;
  const entry = root.entry(path);
  // A rename replaces anything but a folder.
  if (drift === 'replaced' && lstatSync(entry).isDirectory()) rmSync(entry, { recursive: true });
  writeAtomic(entry, content, mode);
  return drift;
}

/** Reopens those of the agent's own folders that were closed to ordinary accounts, and names them. */
export function restoreModes(root: Root, folders: readonly string[]): string[] {
  const closed = folders.filter((folder) => {
    const stats = lstatSync(root.entry(folder));
    return stats.isDirectory() && (stats.mode & 0o055) !== 0o055 && process.platform !== 'win32';
  });
  for (const folder of closed) chmodSync(root.entry(folder), 0o755);
  return closed;
}
