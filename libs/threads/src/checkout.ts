import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { idsFor, runAsOwner } from './as-owner.js';
import type { Owner, Place } from './thread.js';

export type Marker = 'present' | 'absent' | 'error';
type Folders = Pick<Place, 'project' | 'worktree'>;

/** The path whose existence makes a worktree a checkout. */
export function markerOf(worktree: string): string {
  return join(worktree, '.git');
}

/** The folder that speaks for a thread. A probe that fails is not absence, and a stale marker is git's to find. */
export function chooseCheckout({ project, worktree }: Folders, probe: (marker: string) => Marker): string {
  return worktree === null || probe(markerOf(worktree)) === 'absent' ? project : worktree;
}

/** Whether a path exists, with its owner's rights: root's would tell a user what lies in folders closed to them. */
export async function probeAs(owner: Owner, path: string): Promise<Marker> {
  if (owner.uid === 0 || !idsFor(owner)) {
    return lstat(path).then(
      () => 'present',
      ({ code }: NodeJS.ErrnoException) => (code === 'ENOENT' || code === 'ENOTDIR' ? 'absent' : 'error'),
    );
  }
  const { code, stderr } = await runAsOwner(owner, '/bin/ls', ['-d', '--', path]);
  if (code === 0) return 'present';
  return /: (No such file or directory|Not a directory)\n?$/.test(stderr) ? 'absent' : 'error';
}
