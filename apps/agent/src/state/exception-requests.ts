// The requests of the device's accounts. Only root reads the store; each account gets a copy of its own.
import { join } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import { EXCEPTION_STATES, exceptionAnswerSchema, exceptionRequestSchema } from '@lockstep/protocol';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { withStateLock } from './lock.js';
import { publishView, readView } from './spool/outbox.js';

const FILE = join(LAYOUT.privateFolder, 'requests.json');
const VIEW = 'requests';
const CLOSED_KEPT = 300;

export const storedRequestSchema = exceptionRequestSchema.extend({
  ...exceptionAnswerSchema.shape,
  /** `queued`: the server does not have it yet. `refused`: it failed a check, which `comment` names. */
  state: z.enum(['queued', 'refused', ...EXCEPTION_STATES]),
  uid: z.int(),
  opens: z.string(),
  notes: z.array(z.string()),
  requestedAt: timeSchema,
  /** The thread's `endedAt` when this was asked for. Any other value means that it has ended since. */
  threadEndedAt: timeSchema.nullable(),
  /** True from the end of its thread until the server has been told. */
  untold: z.boolean(),
});
export type StoredRequest = z.infer<typeof storedRequestSchema>;

const storeSchema = z.object({
  format: z.literal(1),
  /** The server's version of these answers. A lease with another stamp means that there are new ones. */
  stamp: z.string().nullable(),
  requests: z.array(storedRequestSchema),
});
export type RequestStore = z.infer<typeof storeSchema>;

export function isWaiting({ state }: StoredRequest): boolean {
  return state === 'queued' || state === 'pending';
}

/** For root. The store grants nothing, so a lost one reads as empty, and its exceptions run to their expiry. */
export function readRequests(root: Root): RequestStore {
  const stored = readJson(root.host(FILE), storeSchema);
  return stored.state === 'read' ? stored.value : { format: 1, stamp: null, requests: [] };
}

/** Every request for root, and otherwise the caller's own. */
export function visibleRequests(root: Root): StoredRequest[] {
  if (root.callerIsRoot) return readRequests(root).requests;
  const view = readView(root, VIEW, z.array(storedRequestSchema));
  return view.state === 'read' ? view.value : [];
}

/** With the state lock held. `edit` changes the store in place. */
export function changeRequests<T>(root: Root, edit: (store: RequestStore) => T): T {
  const store = readRequests(root);
  const before = JSON.stringify(store);
  const result = edit(store);
  if (JSON.stringify(store) === before) return result;
  const uids = new Set(store.requests.map(({ uid }) => uid));
  const closed = store.requests.filter(
    (each) => !isWaiting(each) && each.state !== 'approved' && !each.untold,
  );
  const dropped = new Set(closed.slice(0, -CLOSED_KEPT));
  store.requests = store.requests.filter((each) => !dropped.has(each));
  writeAtomic(root.entry(FILE), JSON.stringify(store), 0o600);
  for (const uid of uids)
    publishView(
      root,
      VIEW,
      uid,
      store.requests.filter((each) => each.uid === uid),
    );
  return result;
}

export function editRequests<T>(root: Root, edit: (store: RequestStore) => T): Promise<T> {
  return withStateLock(root, () => changeRequests(root, edit));
}
