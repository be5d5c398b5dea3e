// Links each thread to its branch's pull request.
import { isDeepStrictEqual } from 'node:util';
import { traceSweep, visitGroups, warnOfFault, type Group, type Sweep, type SweepSpan } from './sweep.js';
import type { Found, Lookups, Round } from './lookups.js';
import { isOpen, type Change, type Thread, type ThreadBook } from './thread.js';

export function discover(book: ThreadBook, lookups: Lookups, sweep: Sweep): Promise<SweepSpan> {
  return traceSweep('discovery', sweep.trigger, async (span) => {
    const threads = book.all().filter((thread) => isOpen(thread) && (sweep.only?.(thread) ?? true));
    span.threads = threads.length;
    const [cached, fresh] = [lookups.round(span, false), lookups.round(span, true)];
    const toConfirm = new Map<string, Found & { outcome: 'ok' }>();

    const changes = await visitGroups(threads, span, async (group) => {
      const [first] = group;
      const round = sweep.fresh || group.some(({ lookupDue }) => lookupDue === 'fresh') ? fresh : cached;
      if (first.branch === null) {
        const checkout = await round.checkoutOf(first);
        return group.flatMap((thread) => changeTo(thread, { checkout, pullRequest: null, fault: null }));
      }
      const found = await round.find(first, first.branch);
      if (found.outcome === 'failed') warnOfFault(span, first, found.fault);
      return group.flatMap((thread) => {
        const isNewLink =
          found.outcome === 'ok' &&
          found.pullRequest &&
          !isDeepStrictEqual(found.pullRequest, thread.pullRequest);
        if (!isNewLink) return changeTo(thread, findingsFor(thread, found));
        toConfirm.set(thread.id, found);
        return [];
      });
    });

    // A round of its own, so that git is read after the forge has answered.
    const again = lookups.round(span, true);
    const linking = threads.filter(({ id }) => toConfirm.has(id));
    const links = await visitGroups(linking, span, (group) =>
      confirm(again, group, toConfirm.get(group[0].id)),
    );
    await book.apply([...changes, ...links]);
  });
}

/** Links only if the checkout and its remotes are still those that the lookup went by. */
async function confirm(round: Round, group: Group, found?: Found & { outcome: 'ok' }): Promise<Change[]> {
  if (!found) return [];
  const now = await round.locate(group[0], found.query.branch);
  const holds =
    now.outcome === 'ok' && now.checkout === found.checkout && isDeepStrictEqual(now.query, found.query);
  return holds ? group.flatMap((thread) => changeTo(thread, findingsFor(thread, found))) : [];
}

function findingsFor(thread: Thread, found: Found): Change['set'] {
  const { checkout, repository = thread.repository } = found;
  const kept = thread.pullRequest?.repository === repository ? thread.pullRequest : null;
  if (found.outcome === 'failed') return { checkout, repository, pullRequest: kept, fault: found.fault };
  if (found.outcome === 'skipped') return { checkout, repository, pullRequest: kept, fault: null };
  // A forge may stop listing a finished pull request once its branch or fork is gone.
  const pullRequest = found.pullRequest ?? (kept?.state === 'open' ? null : kept);
  return { checkout, repository, pullRequest, fault: null };
}

function changeTo(thread: Thread, findings: Change['set']): Change[] {
  const set = { ...findings, lookupDue: null };
  return isDeepStrictEqual({ ...thread, ...set }, thread)
    ? []
    : [{ id: thread.id, version: thread.version, set }];
}
