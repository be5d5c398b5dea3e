// Whether a process is still there. Any account can ask.
import { readFileSync } from 'node:fs';
import type { Thread } from '@lockstep/threads';

/** Whether any account has a process with this id. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** When a process started, in Linux's own ticks. Empty where that cannot be told. */
export function startOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? '';
  } catch {
    return '';
  }
}

/** A killed run sends no notice of its end, so this looks for its process. The start time tells a reused id apart. */
export function stillRuns({ pid, started }: Thread['runs'][number]): boolean {
  return isAlive(pid) && startOf(pid) === started;
}
