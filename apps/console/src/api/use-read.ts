import { settingRoutes, type RequestOf, type ResponseOf, type Route } from '@lockstep/protocol';
import { keepPreviousData, useQuery, type UseQueryOptions, type UseQueryResult } from '@tanstack/react-query';
import { api } from './api.js';

interface ReadOptions {
  /** Reads again this often, in milliseconds, while the tab is visible. */
  every?: number | false;
  enabled?: boolean;
  /** Shows the last answer while a new filter or page loads. Only for a list. */
  keepPrevious?: boolean;
}

/** Calls a route that changes nothing, and again whenever `request` differs. */
export function useRead<R extends Route>(
  route: R,
  request: RequestOf<R>,
  options?: ReadOptions,
): UseQueryResult<ResponseOf<R>> {
  return useQuery(readOf(route, request, options));
}

/** The same read, as one of several for `useQueries`. */
export function readOf<R extends Route>(
  route: R,
  request: RequestOf<R>,
  { every, enabled, keepPrevious }: ReadOptions = {},
): UseQueryOptions<ResponseOf<R>> {
  return {
    queryKey: ['read', route.method, route.path, request],
    queryFn: ({ signal }) => api.call(route, request, { signal }),
    refetchInterval: every,
    enabled,
    ...(keepPrevious && { placeholderData: keepPreviousData }),
  };
}

/** Whether one of the installation's rules is on. Undefined until the server has said. */
export function useRule(rule: 'twoPersonRule' | 'requireProof'): boolean | undefined {
  const rules = useRead(settingRoutes.list, {}).data;
  return rules?.some(({ name, value }) => name === rule && value === true);
}
