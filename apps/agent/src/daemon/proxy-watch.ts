// Looks for a new proxy in the enrolment settings while the server is out of reach.
import { ApiError } from '@lockstep/protocol';
import type { Root } from '../host/root.js';
import { log } from './log.js';

/** On Windows each look starts PowerShell, and a laptop may be offline all day. */
const GAP_MS = 5 * 60_000;

export class ProxyWatch {
  private lookedAt = -Infinity;

  constructor(
    private readonly root: Root,
    private readonly signal: AbortSignal,
  ) {}

  /** Call it with each failure of a poll. A proxy that refuses answers with a status, so any such failure counts. */
  async after(error: unknown): Promise<void> {
    if (!(error instanceof ApiError) || performance.now() - this.lookedAt < GAP_MS) return;
    this.lookedAt = performance.now();
    const { followProxy } = await import('../commands/enroll/follow-proxy.js');
    const source = await followProxy(this.root, this.signal);
    if (source) log('info', 'proxy-changed', `The server is now reached as ${source} says.`);
  }
}
