// What goes first when a replica is busy: people's calls, then the leases of woken polls, then devices' other calls.
import { Injectable } from '@nestjs/common';

/** How long a batch of devices' calls gives way, so that a fleet which never stops changing still gets to report. */
const LONGEST_WAIT_MS = 5000;

/** Counts the leases that are on their way, and lets other work wait for them. */
@Injectable()
export class Precedence {
  private leases = 0;
  private readonly waiting = new Set<() => void>();

  leaseBegun(): void {
    this.leases++;
  }

  leaseEnded(): void {
    if (--this.leases === 0) for (const go of this.waiting) go();
  }

  async afterLeases(): Promise<void> {
    if (this.leases === 0) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        clearTimeout(timer);
        this.waiting.delete(go);
        resolve();
      };
      const timer = setTimeout(go, LONGEST_WAIT_MS);
      this.waiting.add(go);
    });
  }
}
