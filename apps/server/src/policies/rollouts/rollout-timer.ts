import { Injectable } from '@nestjs/common';
import { Log, reasonOf } from '../../platform/index.js';
import { Rollouts } from './rollouts.js';

const LEAST_REST_MS = 500;
/** Times as long as the last look took, so that a large fleet costs a bounded share of the server. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 30_000;

/** Gives running rollouts their timed steps. It keeps nothing: all that a step depends on is in the database. */
@Injectable()
export class RolloutTimer {
  private timer: NodeJS.Timeout | undefined;
  private beating: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly rollouts: Rollouts,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.rest(LEAST_REST_MS);
  }

  async onApplicationShutdown(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.beating;
  }

  private rest(ms: number): void {
    if (!this.stopped) this.timer = setTimeout(() => void (this.beating = this.beat()), ms).unref();
  }

  private async beat(): Promise<void> {
    const began = performance.now();
    try {
      await this.rollouts.tick();
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot step the rollouts; trying again');
    }
    this.rest(Math.min(LEAST_REST_MS + REST_FACTOR * (performance.now() - began), LONGEST_REST_MS));
  }
}
