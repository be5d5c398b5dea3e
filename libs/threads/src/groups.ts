import type { Change, Fault, Thread } from './thread.js';
import type { SweepSpan } from './trace.js';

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
