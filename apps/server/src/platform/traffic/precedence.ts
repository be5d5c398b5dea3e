// What goes first when a replica is busy: people's calls, then the leases of woken polls, then devices' other calls.

/** Work under way, to which other work gives way for a bounded time, so that it cannot starve. */
export class Urgent {
  private count = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly longestWaitMs: number) {}

  get isUnderWay(): boolean {
    return this.count > 0;
  }

  begin(): void {
    this.count++;
  }

  end(): void {
    if (--this.count === 0) for (const go of this.waiting) go();
  }

  async giveWay(): Promise<void> {
    if (this.count === 0) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        clearTimeout(timer);
        this.waiting.delete(go);
        resolve();
      };
      const timer = setTimeout(go, this.longestWaitMs);
      this.waiting.add(go);
    });
  }
}

/** One for the process, since what they compete for is its one event loop. */
export const precedence = { people: new Urgent(50), leases: new Urgent(5000) };
