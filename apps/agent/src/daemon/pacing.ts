// When the daemon's work runs: one at a time, and after a growing wait once it has failed.

const FIRST_MS = 500;
const LONGEST_MS = 30_000;
const LONGEST_ASKED_MS = 600_000;

/** Work that runs one at a time. Asking during a run causes exactly one more, so no change is missed. */
export class SerialTask {
  private running: Promise<void> | null = null;
  private wanted = false;

  constructor(
    private readonly work: () => Promise<unknown>,
    private readonly onError: (error: unknown) => void,
  ) {}

  request(): void {
    this.wanted = true;
    this.running ??= this.drain();
  }

  /** Resolves once nothing runs. */
  async idle(): Promise<void> {
    await this.running;
  }

  private async drain(): Promise<void> {
    while (this.wanted) {
      this.wanted = false;
      await this.work().catch(this.onError);
    }
    this.running = null;
  }
}

/** Waits that double, each drawn from the upper half of its span so that a fleet does not return at once. */
export class Backoff {
  private failures = 0;

  constructor(private readonly random: () => number = Math.random) {}

  /** `askedMs` is the server's `Retry-After`. */
  next(askedMs = 0): number {
    const span = Math.min(FIRST_MS * 2 ** this.failures++, LONGEST_MS);
    return Math.min(askedMs, LONGEST_ASKED_MS) + (span * (1 + this.random())) / 2;
  }

  reset(): void {
    this.failures = 0;
  }
}
