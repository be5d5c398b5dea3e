import { isIPv6 } from 'node:net';
import { ApiProblem } from '../api-problem.js';

export const FAILURES_PER_WINDOW = 20;
export const WINDOW_MS = 60_000;
export const MAX_NETWORKS = 10_000;

/** Counts failures by network, in fixed windows. When it is full, the oldest window makes room. */
export class FailureCounts {
  private readonly windows = new Map<string, { failures: number; endsAt: number }>();

  get size(): number {
    return this.windows.size;
  }

  /** Counts one failure. Returns the seconds to wait if that is over the limit, and otherwise zero. */
  add(address: string, nowMs: number): number {
    const network = networkOf(address);
    let window = this.windows.get(network);
    if (!window || window.endsAt <= nowMs) {
      this.windows.delete(network);
      const [oldest = ''] = this.windows.keys();
      if (this.windows.size >= MAX_NETWORKS) this.windows.delete(oldest);
      window = { failures: 0, endsAt: nowMs + WINDOW_MS };
      this.windows.set(network, window);
    }
    return ++window.failures > FAILURES_PER_WINDOW ? Math.ceil((window.endsAt - nowMs) / 1000) : 0;
  }
}

/**
 * An IPv6 address counts as its /64, since one host controls all of that. A proxy may pass on any text as the
 * address, so its length is bounded.
 */
function networkOf(given: string): string {
  const address = given.replace(/^::ffff:(?=\d+\.)|%.*$/gi, '');
  if (!isIPv6(address)) return address.slice(0, 64);
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups
    .slice(0, 4)
    .map((group) => parseInt(group, 16))
    .join(':');
}

/**
 * Limits one kind of failed attempt for each address, on this replica. An attempt is judged before the limit is
 * looked at, so nobody's failures can lock out a valid caller behind the same address.
 */
export class FailureLimit {
  private readonly counts = new FailureCounts();

  constructor(
    private readonly attempts: string,
    private readonly failures: readonly ApiProblem['code'][],
  ) {}

  async watch<T>(address: string, attempt: () => Promise<T>): Promise<T> {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ApiProblem && this.failures.includes(error.code))) throw error;
      const seconds = this.counts.add(address, performance.now());
      if (seconds === 0) throw error;
      const detail = `Too many failed ${this.attempts} from this address. Wait ${seconds} seconds. ${error.message}`;
      throw Object.assign(new ApiProblem('rate-limited', detail), { retryAfterSeconds: seconds });
    }
  }
}
