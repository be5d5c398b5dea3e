import { join } from 'node:path';
import type { Place } from './thread.js';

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
