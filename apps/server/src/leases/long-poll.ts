import type { agentRoutes, Poll, ResponseOf } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { FleetChanges } from '../fleet/fleet-changes.js';
import { MergeHints } from '../forges/merge-hints.js';
import { Log } from '../logging/log.js';
import { Alarm } from './alarm.js';
import { Leases } from './leases.js';

/** Parks a poll until the device is owed a lease or a request, its wait is over, it leaves or the server stops. */
@Injectable()
export class LongPoll {
  constructor(
    private readonly leases: Leases,
    private readonly changes: FleetChanges,
    private readonly log: Log,
    private readonly hints: MergeHints,
  ) {}

  async answer(
    device: string,
    poll: Poll,
    onClose: (listener: () => void) => void,
  ): Promise<ResponseOf<typeof agentRoutes.poll>> {
    const deadline = performance.now() + poll.waitSeconds * 1000;
    const alarm = new Alarm();
    let left = false;
    onClose(() => {
      left = true;
      alarm.ring();
    });
    // Before the first read, so that no change can fall between the read and the wait.
    const unwatch = this.changes.watch(device, alarm.ring);
    try {
      do {
        const outcome = await this.leases.consider(device, poll);
        const remainingMs = deadline - performance.now();
        const { offer, proofRequest } = outcome;
        if (outcome.offer || proofRequest || remainingMs <= 0 || this.changes.closed)
          return { offer, proofRequest };
        if (await this.hints.waitsFor(device)) break;
        this.log.debug({ device }, 'parked');
        const rang = await alarm.wait(Math.min(remainingMs, outcome.quietMs));
        if (!rang && remainingMs < outcome.quietMs) break;
      } while (!left && !this.changes.closed);
      return { offer: null };
    } finally {
      unwatch();
    }
  }
}
