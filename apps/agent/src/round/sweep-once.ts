import { plain } from '@lockstep/terminal';
import type { Root } from '../host/root.js';
import { drainSpool } from '../state/spool/take.js';
import { workersFor } from '../threads/workers.js';

/** What `sync` does for the device's accounts. A failure here is said, and keeps no policy from being installed. */
export async function takeRequestsAndSweep(root: Root): Promise<void> {
  const say = (message: string): unknown => process.stderr.write(`lockstep-agent: ${plain(message)}\n`);
  try {
    await drainSpool(root);
    const spans = await workersFor(root).sweep({ trigger: 'sync' });
    new Set(spans.flatMap(({ warnings }) => warnings)).forEach(say);
  } catch (error) {
    say((error as Error).message);
  }
}
