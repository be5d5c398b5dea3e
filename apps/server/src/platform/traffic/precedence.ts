// What goes first when a replica is busy: people's calls, then the leases of woken polls, then devices' other calls.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** How many callers are resumed in one turn of the event loop. Other calls are served between turns. */
export const SLICE = 32;
/** The same while a person's call is under way. That call needs a turn for each of its queries. */
const SLICE_BESIDE_PEOPLE = 8;

/** Work under way, to which other work gives way for a bounded time, so that it cannot starve. */
export class Urgent {
  private count = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly longestWaitMs: number) {}

  get underWay(): number {
    return this.count;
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
export const precedence = { people: new Urgent(50), leases: new Urgent(10_000) };

export async function inSlices(steps: (() => void)[]): Promise<void> {
  for (let from = 0; from < steps.length;) {
    if (from > 0) await nextTurn();
    const size = precedence.people.underWay > 0 ? SLICE_BESIDE_PEOPLE : SLICE;
    for (const step of steps.slice(from, (from += size))) step();
  }
}
