import type { agentRoutes, Poll, ResponseOf } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { MergeHints } from '../exceptions/index.js';
import { FleetChanges, Log, overloaded, precedence, ServerConfig } from '../platform/index.js';
import { Alarm, Ticks } from './poll-timers.js';
import { Leases, type Outcome } from './leases.js';

const RETRY_SECONDS = 20;

/**
 * Keeps a poll waiting ("parked") until the device is owed a lease or a request, its wait is over, it leaves or
 * the server stops.
 */
@Injectable()
export class LongPoll {
  private readonly ticks = new Ticks();
  private parked = 0;

  constructor(
    private readonly leases: Leases,
    private readonly changes: FleetChanges,
    private readonly log: Log,
    private readonly hints: MergeHints,
    private readonly config: ServerConfig,
  ) {}

  async answer(
    device: string,
    poll: Poll,
    onClose: (listener: () => void) => void,
  ): Promise<ResponseOf<typeof agentRoutes.poll>> {
    const deadline = performance.now() + poll.waitSeconds * 1000;
    const alarm = new Alarm(this.ticks);
    let [left, counted, woken] = [false, false, false];
    onClose(() => {
      left = true;
      alarm.ring();
    });
    // Before the first read, so that no change can fall between the read and the wait.
    const unwatch = this.changes.watch(device, alarm.ring);
    try {
      do {
        const outcome = await (woken ? this.considerFirst(device, poll) : this.leases.consider(device, poll));
        const remainingMs = deadline - performance.now();
        const { offer, proofRequest } = outcome;
        if (outcome.offer) return { offer, proofRequest };
        if (await this.hints.take(device)) return { offer, proofRequest, merged: true };
        if (proofRequest || remainingMs <= 0 || this.changes.closed) return { offer, proofRequest };
        counted ||= this.countAsWaiting();
        this.log.debug({ device }, 'parked');
        woken = await alarm.wait(Math.min(remainingMs, outcome.quietMs));
        if (!woken && remainingMs < outcome.quietMs) break;
      } while (!left && !this.changes.closed);
      return { offer: null };
    } finally {
      unwatch();
      if (counted) this.parked--;
    }
  }

  /** Devices' other calls wait meanwhile. */
  private async considerFirst(device: string, poll: Poll): Promise<Outcome> {
    precedence.leases.begin();
    try {
      return await this.leases.consider(device, poll);
    } finally {
      precedence.leases.end();
    }
  }

  /** A full server refuses only to let a poll wait. A poll that is owed something is still answered. */
  private countAsWaiting(): true {
    if (this.parked >= this.config.maxPolls) throw overloaded('devices waiting for a change', RETRY_SECONDS);
    this.parked++;
    return true;
  }
}
