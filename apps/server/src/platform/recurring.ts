/** Runs a step again and again, never two at once. The step says how long to wait, and handles its own errors. */
export class Recurring {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private readonly stopping = new AbortController();

  constructor(private readonly step: (stopping: AbortSignal) => Promise<number>) {}

  startAfter(waitMs: number): void {
    if (this.stopping.signal.aborted) return;
    this.timer = setTimeout(() => {
      this.running = this.step(this.stopping.signal).then((pauseMs) => this.startAfter(pauseMs));
    }, waitMs).unref();
  }

  /** Resolves once a step in progress has ended. */
  async stop(): Promise<void> {
    this.stopping.abort();
    clearTimeout(this.timer);
    await this.running;
  }
}
