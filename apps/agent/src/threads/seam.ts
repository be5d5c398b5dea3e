// Where threads meet exceptions. The workers know of exceptions only through these three calls.
import type { SettlePolicy, Thread } from '@lockstep/threads';
import type { Root } from '../machine/root.js';

export interface ThreadSeam {
  /** Read before each sweep, and whenever the signed policy changes. */
  settlePolicy(root: Root): Promise<SettlePolicy>;
  /** The ids of the threads that wait on an exception request. No worker settles them. */
  waitingThreads(root: Root): Promise<ReadonlySet<string>>;
  /**
   * Called with the threads that were just settled or archived, by a worker or by hand, once that is stored and
   * with no lock of the store held. A crash can come between the two, so `endedAt` remains the record.
   */
  onSettled(root: Root, threads: readonly Thread[]): Promise<void>;
}

export const SEAM: ThreadSeam = {
  settlePolicy: () => Promise.resolve({}),
  waitingThreads: () => Promise.resolve(new Set()),
  onSettled: () => Promise.resolve(),
};
