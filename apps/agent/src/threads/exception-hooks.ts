// Where threads meet exceptions. The workers know of exceptions only through these three calls.
import type { SettlePolicy, Thread } from '@lockstep/threads';
import { reconcile } from '../enforce/reconcile.js';
import { exchangeIfReachable } from '../exceptions/exchange.js';
import type { Root } from '../host/root.js';
import { isWaiting, readRequests } from '../state/exception-requests.js';
import { loadPublicTrust } from '../state/stored-trust.js';

export interface ExceptionHooks {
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

export const EXCEPTION_HOOKS: ExceptionHooks = {
  async settlePolicy(root) {
    const loaded = await loadPublicTrust(root);
    const terms = loaded.state === 'verified' ? loaded.trust.grant?.revision.content.terms : undefined;
    const { settleOnMerge, settleAfterDays, settleByProject: projects } = terms ?? {};
    return { settleOnMerge, settleAfterDays, projects };
  },
  waitingThreads: (root) =>
    Promise.resolve(
      new Set(readRequests(root).requests.flatMap((each) => (isWaiting(each) && each.thread?.id) || [])),
    ),
  async onSettled(root, threads) {
    const { requests } = readRequests(root);
    if (!requests.some(({ thread }) => threads.some(({ id }) => id === thread?.id))) return;
    await exchangeIfReachable(root, (await reconcile(root)).trust);
  },
};
