import type { Page, Paging } from '@lockstep/reporting';

export const LARGEST_PAGE = 1000;
export const MORE = 'There are more. To list them, raise --limit.';

/** The last page that was read, with the items of all of them. */
export async function readPages<P extends Page<unknown>>(
  read: (paging: Paging) => Promise<P>,
  limit = Infinity,
  largest = LARGEST_PAGE,
): Promise<P> {
  const items: unknown[] = [];
  let page: P | undefined;
  do {
    page = await read({
      cursor: page?.next ?? undefined,
      limit: Math.min(limit - items.length, largest),
    });
    items.push(...page.items);
  } while (page.next !== null && items.length < limit);
  return { ...page, items };
}
