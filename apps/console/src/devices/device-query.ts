// The address of the device list, which has the parameters of `GET /v1/devices`.
import type { deviceRoutes, RequestOf } from '@lockstep/protocol';
import type { LockName } from '@lockstep/model';
import { LOCK_LABELS } from '../parts/states.js';

const PAGE_SIZE = 50;
export const DEFAULT_SORT = 'hostname';

const SINGLE = ['q', 'name', 'policy', 'finding', 'retired', 'revoked', 'cloned', 'pool'] as const;
const REPEATED = ['verdict', 'lock', 'label'] as const;
export const FILTERS = [...SINGLE, ...REPEATED];

type Query = RequestOf<typeof deviceRoutes.list>['query'];

/** Values go as they are written: the server checks them, and names the one that is wrong. */
export function deviceQueryOf(params: URLSearchParams): Query {
  const given = [
    ...[...SINGLE, 'sort', 'cursor', 'limit'].map((name) => [name, params.get(name) || undefined] as const),
    ...REPEATED.map((name) => [name, params.has(name) ? params.getAll(name) : undefined] as const),
  ].filter(([, value]) => value !== undefined);
  return { limit: PAGE_SIZE, sort: DEFAULT_SORT, total: 'true', ...(Object.fromEntries(given) as Query) };
}

/** "Sandbox: held, enforced" for `sandbox=held:enforced`. */
export function lockFilterLabel(filter: string): string {
  const [name = '', state = 'neither held nor off'] = filter.split('=');
  return `${Object.hasOwn(LOCK_LABELS, name) ? LOCK_LABELS[name as LockName] : name}: ${state.replace(':', ', ')}`;
}
