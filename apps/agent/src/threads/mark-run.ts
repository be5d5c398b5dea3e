// Tells the agent that a `run` is at work in a thread's checkout, so that the thread is not settled meanwhile.
import { containsPath } from '@lockstep/settings';
import { isOpen, type Thread } from '@lockstep/threads';
import { startOf } from '../host/processes.js';
import type { Root } from '../host/root.js';
import { tell } from '../state/spool/ask.js';
import { visibleThreads } from '../state/threads.js';
import { branchIn } from './place.js';
import { noteRun } from './requests.js';

/**
 * Marks the threads of the working folder as running until this process exits. It never fails or waits on the agent.
 */
export async function markRun(root: Root): Promise<void> {
  const run = { pid: process.pid, started: startOf(process.pid), since: new Date().toISOString() };
  try {
    for (const { id: thread } of await threadsHere(root)) {
      const withdraw = tell(root, noteRun, { thread, ...run, ended: false });
      // With no daemon, any number of runs leave one request for each thread.
      process.once('exit', () => {
        try {
          withdraw();
          tell(root, noteRun, { thread, ...run, ended: true }, `run ${process.geteuid?.()} ${thread}`);
        } catch {
          // The agent sees for itself that the process is gone.
        }
      });
    }
  } catch {
    // A thread's bookkeeping must not stop the command.
  }
}

/** The open threads whose checkouts hold the working folder. It never fails. */
export function threadsNear(root: Root): Thread[] {
  try {
    const here = root.inside(process.cwd());
    return here === null
      ? []
      : visibleThreads(root).filter((thread) => isOpen(thread) && containsPath(thread.checkout, here));
  } catch {
    return [];
  }
}

async function threadsHere(root: Root): Promise<Thread[]> {
  const [here, near] = [root.inside(process.cwd()), threadsNear(root)];
  if (here === null || near.length === 0) return [];
  const deepest = Math.max(...near.map(({ checkout }) => checkout.length));
  const branch = await branchIn(root, here);
  return near.filter(
    (thread) => thread.checkout.length === deepest && [null, branch].includes(thread.branch),
  );
}
