import { ApiProblem } from '../api-problem.js';
import { FailureCounts } from './failure-counts.js';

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
