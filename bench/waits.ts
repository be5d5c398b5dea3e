// How long a server keeps others waiting while it does something large.
import { setTimeout } from 'node:timers/promises';

/** Asks for `/healthz` every 10 ms while `work` runs, and gives the longest wait. */
export async function longestWaitMs(url: string, work: Promise<unknown>): Promise<number> {
  const done = work.then(() => true);
  let longest = 0;
  while (!(await Promise.race([done, setTimeout(10, false)]))) {
    const started = performance.now();
    await (await fetch(`${url}/healthz`)).arrayBuffer();
    longest = Math.max(longest, performance.now() - started);
  }
  return longest;
}
