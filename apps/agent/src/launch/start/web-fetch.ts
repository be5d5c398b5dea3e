// The managed hook that checks a call of WebFetch. If anything fails, it blocks the call.
import { Steps } from '../helper/client.js';
import { givenLaunch } from './run.js';
import { deliver } from './hook-output.js';

/** Returns the hook's exit code. */
export async function checkFetch(root: string | undefined): Promise<number> {
  try {
    const steps = new Steps(root);
    const question = Buffer.concat((await process.stdin.toArray()) as Buffer[]).toString();
    const verdict = await steps.do('judgeFetch', { ...givenLaunch(steps), question });
    steps.warmUp();
    return (await deliver(verdict, steps.root)) ?? 0;
  } catch (error) {
    (await import('./supervisor.js')).notice((error as Error).message);
    return 2;
  }
}
