// Serves the requests that the device's accounts have left in the spool.
import { plain } from '@lockstep/terminal';
import type { Root } from '../host/root.js';
import type { Handler } from '../state/spool/request.js';
import { activityWaits } from '../state/spool/folders.js';
import { drainSpool } from '../state/spool/take.js';

const say = (message: string): unknown => process.stderr.write(`lockstep-agent: ${plain(message)}\n`);

/** Every kind of request that the agent takes. */
export async function loadHandlers(): Promise<Handler[]> {
  const { THREAD_HANDLERS, openThread } = await import('../threads/handlers.js');
  const { exceptionHandlers } = await import('../exceptions/handlers.js');
  return [...THREAD_HANDLERS, ...exceptionHandlers(openThread)];
}

/** What `sync` does in the daemon's place. A failure here is printed, and does not stop the sync. */
export async function takeRequestsAndSweep(root: Root): Promise<void> {
  try {
    await drainSpool(root, loadHandlers);
    const { workersFor } = await import('../threads/workers.js');
    const spans = await workersFor(root).sweep({ trigger: 'sync' });
    new Set(spans.flatMap(({ warnings }) => warnings)).forEach(say);
  } catch (error) {
    say((error as Error).message);
  }
}

/** Counts the accounts' activity, and sends it if the server can be reached. A failure does not stop the sync. */
export async function passOnActivity(root: Root, { reachable }: { reachable: boolean }): Promise<void> {
  if (!activityWaits(root)) return;
  const { takeAndSend, takesNoActivity } = await import('../activity/send.js');
  const { takeNotes } = await import('../activity/take.js');
  await (reachable ? takeAndSend(root) : takeNotes(root)).catch((error: unknown) => {
    if (!takesNoActivity(error)) say(`Activity waits for the next sync. ${(error as Error).message}`);
  });
}
