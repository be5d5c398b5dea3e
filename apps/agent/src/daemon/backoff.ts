const FIRST_MS = 500;
const LONGEST_MS = 30_000;
const LONGEST_ASKED_MS = 600_000;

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
