import { draftRoutes, type DraftCheck, type DraftText } from '@lockstep/protocol';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { api } from '../../api/api.js';

export interface Check {
  /** The last answer, which may be about an earlier text. */
  last: DraftCheck | undefined;
  /** The answer about the text as it stands. */
  fresh: DraftCheck | undefined;
  /** The text at the last pause in typing. */
  debounced: DraftText;
  error: Error | null;
  retry: () => unknown;
}

/** Has the server check a draft whenever the typing pauses. `draft` must be memoised. */
export function useCheck(draft: DraftText): Check {
  const [debounced] = useDebouncedValue(draft, 350);
  const { data, error, isPlaceholderData, refetch } = useQuery({
    queryKey: ['read', 'check', debounced],
    queryFn: ({ signal }) => api.call(draftRoutes.check, { body: debounced }, { signal }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isFresh = !isPlaceholderData && debounced.text === draft.text;
  return { last: data, fresh: isFresh ? data : undefined, debounced, error, retry: refetch };
}
