// Which folder to ask git about for a thread: its worktree while that is still a checkout, otherwise its project.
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

/** Only a marker known to be absent falls back to the project. If it is unreadable or stale, git reports the fault. */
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
