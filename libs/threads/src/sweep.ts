// What discovery and settlement share. A sweep is one pass of either over the threads, and a span is its trace.
import type { Change, Fault, Thread } from './thread.js';

export interface Sweep {
  trigger: string;
  /** Left out: every open thread. */
  only?: ((thread: Thread) => boolean) | undefined;
  /** Skips the caches. */
  fresh?: boolean;
}

/** A git call or a forge lookup that really ran. An answer from a cache leaves none. */
export type CallSpan = { outcome: string; ms: number } & (
  | { name: 'git'; command: string; folder: string; role: 'checkout' | 'project' }
  | { name: 'forge'; repository: string; branch: string }
);

/** One sweep of one worker. */
export interface SweepSpan {
  name: 'discovery' | 'settlement';
  trigger: string;
  threads: number;
  ms: number;
  children: CallSpan[];
  warnings: string[];
}

export async function traceSweep(
  name: SweepSpan['name'],
  trigger: string,
  sweep: (span: SweepSpan) => Promise<void>,
): Promise<SweepSpan> {
  const started = performance.now();
  const span: SweepSpan = { name, trigger, threads: 0, ms: 0, children: [], warnings: [] };
  await sweep(span);
  return { ...span, ms: Math.round(performance.now() - started) };
}

const AT_ONCE = 8;

export type Group = [Thread, ...Thread[]];

/** Visits threads that share a lookup together, a few groups at a time. One group's failure stops no other. */
export async function visitGroups(
  threads: readonly Thread[],
  span: SweepSpan,
  visit: (group: Group) => Promise<Change[]>,
): Promise<Change[]> {
  const groups = new Map<string, Group>();
  for (const thread of threads) {
    const key = JSON.stringify([thread.owner.uid, thread.project, thread.worktree, thread.branch]);
    if (!groups.get(key)?.push(thread)) groups.set(key, [thread]);
  }
  const [queue, changes] = [groups.values(), [] as Change[]];
  const work = async (): Promise<void> => {
    for (const group of queue) {
      try {
        changes.push(...(await visit(group)));
      } catch (error) {
        span.warnings.push(`${nameOf(group[0])}: ${(error as Error).message}`);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return changes;
}

export function warnOfFault(span: SweepSpan, thread: Thread, { source, code }: Fault): void {
  span.warnings.push(`${nameOf(thread)}: ${source === 'git' ? 'git' : 'the forge lookup'} failed (${code}).`);
}

function nameOf({ project, worktree, branch }: Thread): string {
  return `${worktree ?? project}${branch === null ? '' : ` on ${branch}`}`;
}
