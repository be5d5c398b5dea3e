import { readFileSync } from 'node:fs';
import type { Thread } from '@lockstep/threads';
import { isAlive } from '../state/spool/is-alive.js';

/** When a process started, in Linux's own ticks. Empty where that cannot be told. */
export function startOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? '';
  } catch {
    return '';
  }
}

/** A run that was killed never says that it ended. */
export function stillRuns({ pid, started }: Thread['runs'][number]): boolean {
  return isAlive(pid) && startOf(pid) === started;
}
