// Links each thread to its branch's pull request.
import { isDeepStrictEqual } from 'node:util';
import { traceSweep, visitGroups, warnOfFault, type Group, type Sweep, type SweepSpan } from './sweep.js';
import type { Found, Lookups, LookupBatch } from './lookups.js';
import { isOpen, type Change, type Thread, type ThreadStore } from './thread.js';

export function discover(store: ThreadStore, lookups: Lookups, sweep: Sweep): Promise<SweepSpan> {
  return traceSweep('discovery', sweep.trigger, async (span) => {
    const threads = store.all().filter((thread) => isOpen(thread) && (sweep.only?.(thread) ?? true));
    span.threads = threads.length;
    const [cached, fresh] = [lookups.batch(span, false), lookups.batch(span, true)];
    const toConfirm = new Map<string, Found & { outcome: 'ok' }>();

    const changes = await visitGroups(threads, span, async (group) => {
      const [first] = group;
      const batch = sweep.fresh || group.some(({ lookupDue }) => lookupDue === 'fresh') ? fresh : cached;
      if (first.branch === null) {
        const checkout = await batch.checkoutOf(first);
        return group.flatMap((thread) => changeTo(thread, { checkout, pullRequest: null, fault: null }));
      }
      const found = await batch.find(first, first.branch);
      if (found.outcome === 'failed') warnOfFault(span, first, found.fault);
      return group.flatMap((thread) => {
        const isNewLink =
          found.outcome === 'ok' &&
          found.pullRequest &&
          !isDeepStrictEqual(found.pullRequest, thread.pullRequest);
        if (!isNewLink) return changeTo(thread, fieldsFrom(thread, found));
        toConfirm.set(thread.id, found);
        return [];
      });
    });

    // A batch of its own, so that git is read after the forge has answered.
    const again = lookups.batch(span, true);
    const linking = threads.filter(({ id }) => toConfirm.has(id));
    const links = await visitGroups(linking, span, (group) =>
      confirm(again, group, toConfirm.get(group[0].id)),
    );
    await store.apply([...changes, ...links]);
  });
}

/** Links only if the checkout and its remotes are still the ones that the lookup used. */
async function confirm(
  batch: LookupBatch,
  group: Group,
  found?: Found & { outcome: 'ok' },
): Promise<Change[]> {
  if (!found) return [];
  const now = await batch.locate(group[0], found.query.branch);
  const unchanged =
    now.outcome === 'ok' && now.checkout === found.checkout && isDeepStrictEqual(now.query, found.query);
  return unchanged ? group.flatMap((thread) => changeTo(thread, fieldsFrom(thread, found))) : [];
}

function fieldsFrom(thread: Thread, found: Found): Change['set'] {
  const { checkout, repository = thread.repository } = found;
  const kept = thread.pullRequest?.repository === repository ? thread.pullRequest : null;
  if (found.outcome === 'failed') return { checkout, repository, pullRequest: kept, fault: found.fault };
  if (found.outcome === 'skipped') return { checkout, repository, pullRequest: kept, fault: null };
  // A forge may stop listing a finished pull request once its branch or fork is gone.
  const pullRequest = found.pullRequest ?? (kept?.state === 'open' ? null : kept);
  return { checkout, repository, pullRequest, fault: null };
}

function changeTo(thread: Thread, fields: Change['set']): Change[] {
  const set = { ...fields, lookupDue: null };
  return isDeepStrictEqual({ ...thread, ...set }, thread)
    ? []
    : [{ id: thread.id, version: thread.version, set }];
}
