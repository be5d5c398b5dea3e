import { setTimeout as delay } from 'node:timers/promises';
import { ApiError } from '@lockstep/protocol';
import { sendBatch, takesNoActivity } from '../activity/send.js';
import { takeNotes } from '../activity/take.js';
import type { Root } from '../host/root.js';
import { freeMemoryWhenQuiet } from './idle.js';
import { log } from './log.js';
import { Backoff, SerialTask } from './pacing.js';

/** Between passes. So whatever its accounts do, a device sends at most one batch in this time. */
const REST_MS = 3000;
const OLD_SERVER_MS = 60_000;

/** The daemon's side of activity. It is loaded for the first note, and has a timer only while something waits. */
export class ActivityWatch {
  private readonly stopping = new AbortController();
  private readonly pass: SerialTask;
  private readonly backoff = new Backoff();
  /** While it is set, notes are taken and nothing is sent. */
  private retry: NodeJS.Timeout | undefined;
  private lastFault = '';

  constructor(
    private readonly root: Root,
    onError: (error: unknown) => void,
  ) {
    this.pass = new SerialTask(() => this.takeAndSend(onError), onError);
  }

  request(): void {
    this.pass.request();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.pass.idle();
    clearTimeout(this.retry);
  }

  private async takeAndSend(onError: (error: unknown) => void): Promise<void> {
    const { signal } = this.stopping;
    if (signal.aborted) return;
    await takeNotes(this.root).catch(onError);
    if (!this.retry) await this.send(signal).catch(onError);
    freeMemoryWhenQuiet();
    await delay(REST_MS, undefined, { signal }).catch(() => undefined);
  }

  private async send(signal: AbortSignal): Promise<void> {
    try {
      if (await sendBatch(this.root, { signal })) this.request();
      this.backoff.reset();
      this.lastFault = '';
    } catch (error) {
      const retryAfterMs = error instanceof ApiError ? error.details.retryAfterMs : undefined;
      this.retry = setTimeout(
        () => {
          this.retry = undefined;
          this.request();
        },
        this.backoff.next(takesNoActivity(error) ? OLD_SERVER_MS : retryAfterMs),
      );
      if (!(error instanceof ApiError)) throw error;
      // Not the daemon's own fault line: that would have it poll without waiting.
      const fault = takesNoActivity(error) ? 'The server takes none until it is upgraded.' : error.message;
      if (fault !== this.lastFault && !signal.aborted)
        log('warn', 'activity-waits', `Activity waits. ${fault}`);
      this.lastFault = fault;
    }
  }
}
