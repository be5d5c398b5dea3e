// Serves the requests that the device's accounts have left in the spool.
import { plain } from '@lockstep/terminal';
import type { Root } from '../host/root.js';
import type { Handler } from '../state/spool/request.js';
import { drainSpool } from '../state/spool/take.js';

/** Every kind of request that the agent takes. */
export async function loadHandlers(): Promise<Handler[]> {
  const { THREAD_HANDLERS, openThread } = await import('../threads/handlers.js');
  const { exceptionHandlers } = await import('../exceptions/handlers.js');
  return [...THREAD_HANDLERS, ...exceptionHandlers(openThread)];
}

/** What `sync` does in the daemon's place. A failure here is printed, and does not stop the sync. */
export async function takeRequestsAndSweep(root: Root): Promise<void> {
  const say = (message: string): unknown => process.stderr.write(`lockstep-agent: ${plain(message)}\n`);
  try {
    await drainSpool(root, loadHandlers);
    const { workersFor } = await import('../threads/workers.js');
    const spans = await workersFor(root).sweep({ trigger: 'sync' });
    new Set(spans.flatMap(({ warnings }) => warnings)).forEach(say);
  } catch (error) {
    say((error as Error).message);
  }
}
