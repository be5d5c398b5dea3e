// Closes the threads whose work is over.
import { traceSweep, visitGroups, warnOfFault, type Sweep, type SweepSpan } from './sweep.js';
import type { Lookups } from './lookups.js';
import { endingBy, isInactive, maySettle, settingsFor, type SettlePolicy } from './settle-rules.js';
import type { Change, Thread, ThreadStore } from './thread.js';

export interface SettleTerms {
  policy: SettlePolicy;
  /** Whether the thread is running, or waits on an exception request. */
  isBusy(thread: Thread): boolean;
}

export function settleThreads(
  store: ThreadStore,
  lookups: Lookups,
  terms: SettleTerms,
  sweep: Sweep,
): Promise<SweepSpan> {
  return traceSweep('settlement', sweep.trigger, async (span) => {
    const [{ policy }, now] = [terms, lookups.sources.now()];
    const threads = store
      .all()
      .filter((thread) => maySettle(thread, now) && (sweep.only?.(thread) ?? true) && !terms.isBusy(thread));
    span.threads = threads.length;
    const settle = ({ id, version }: Thread, set: Change['set']): Change => ({
      id,
      version,
      set: { ...set, settledAt: now.toISOString() },
    });

    const inactive = new Set(threads.filter((thread) => isInactive(thread, policy, now)));
    await store.apply([...inactive].map((thread) => settle(thread, { settledBy: 'inactivity' })));

    const [cached, fresh] = [lookups.batch(span, false), lookups.batch(span, true)];
    const rest = threads.filter(
      (thread) => !inactive.has(thread) && settingsFor(policy, thread).settleOnMerge,
    );
    const changes = await visitGroups(rest, span, async (group) => {
      const [first] = group;
      if (first.branch === null) return [];
      const storedEnd = group.some((thread) => endingBy(thread.pullRequest, thread, policy));
      let found = await (sweep.fresh || storedEnd ? fresh : cached).find(first, first.branch);
      const seen = found.outcome === 'ok' ? found.pullRequest : null;
      // Nothing settles on a cached answer: the branch may have a new pull request by now.
      if (group.some((thread) => endingBy(seen, thread, policy)))
        found = await fresh.find(first, first.branch);
      if (found.outcome === 'failed') warnOfFault(span, first, found.fault);
      if (found.outcome !== 'ok') return [];

      const { checkout, repository, pullRequest: latest } = found;
      return group.flatMap((thread) => {
        const pullRequest =
          latest ?? (thread.pullRequest?.repository === repository ? thread.pullRequest : null);
        const settledBy = endingBy(pullRequest, { ...thread, repository }, policy);
        return settledBy
          ? [settle(thread, { settledBy, checkout, repository, pullRequest, fault: null })]
          : [];
      });
    });
    await store.apply(changes);
  });
}
