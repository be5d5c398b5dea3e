// Root's answers to the requests about exceptions.
import { judgeRequest } from '@lockstep/policy';
import { CommandError } from '@lockstep/terminal';
import type { Place, Thread } from '@lockstep/threads';
import { sha256Hex } from '@lockstep/trust';
import type * as z from 'zod';
import { accountName } from '../host/accounts.js';
import type { Root } from '../host/root.js';
import { editRequests, isWaiting, readRequests, type StoredRequest } from '../state/exception-requests.js';
import { handlerFor, type Handler, type TakenRequest, type Asker } from '../state/spool/request.js';
import { exchangeIfReachable } from './exchange.js';
import { listRequests, policyForRequests, requestException } from './requests.js';

const MAX_WAITING_PER_ACCOUNT = 20;
const MAX_WAITING_FROM_SANDBOXES = 10;

/** Finds or starts the thread with which an `--until-merge` exception ends. */
type ThreadOpener = (root: Root, asker: Asker, place: Place, at: Date) => Promise<Thread>;

export const exceptionHandlers = (openThread: ThreadOpener): Handler[] => [
  handlerFor(requestException, async (root, taken) => {
    if (taken.insideSandbox) requireRoom(root, taken.asker);
    const drafted = await draft(root, taken, openThread);
    // Each refusal that is kept pushes an older answer out of the store.
    if (taken.insideSandbox && drafted.state === 'refused') return drafted;
    const kept = await keep(root, drafted);
    await exchangeIfReachable(root, null);
    return readRequests(root).requests.find(({ id }) => id === kept.id) ?? kept;
  }),

  handlerFor(listRequests, (root, { asker }) =>
    Promise.resolve(readRequests(root).requests.filter(({ uid }) => uid === asker.uid)),
  ),
];

/** Checked before a thread is opened or anything is stored, so that a flood leaves nothing behind. */
function requireRoom(root: Root, { uid }: Asker): void {
  const waiting = waitingLike(readRequests(root).requests, { uid, insideSandbox: true }).length;
  if (waiting < MAX_WAITING_FROM_SANDBOXES) return;
  throw new CommandError(
    'refused',
    `${waiting} requests from your sandboxes wait for an answer already. Ask from your own terminal.`,
  );
}

/** A person's own requests and those of their sandboxes are counted apart, and neither stands for the other. */
function waitingLike(
  requests: readonly StoredRequest[],
  { uid, insideSandbox }: Pick<StoredRequest, 'uid' | 'insideSandbox'>,
): StoredRequest[] {
  return requests.filter(
    (each) => each.uid === uid && each.insideSandbox === insideSandbox && isWaiting(each),
  );
}

/** A request that fails its check is kept as refused: it may have waited for a sync, with its asker long gone. */
async function draft(
  root: Root,
  {
    id,
    asker,
    at,
    insideSandbox,
    body: { place, ...wish },
  }: TakenRequest<z.infer<typeof requestException.body>>,
  openThread: ThreadOpener,
): Promise<StoredRequest> {
  const judged = judgeRequest(await policyForRequests(root), { ...wish, untilMerge: place !== null });
  const thread = judged.ok && place ? await openThread(root, asker, place, at) : null;
  return {
    ...wish,
    // Derived, so that a request taken twice after a crash keeps its id, and no account can choose another's.
    id: sha256Hex(`${asker.uid} ${id}`).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5'),
    uid: asker.uid,
    user: (await accountName(root, asker.uid)) ?? `uid ${asker.uid}`,
    thread: thread && { id: thread.id, branch: thread.branch ?? '' },
    insideSandbox,
    threadEndedAt: thread?.endedAt ?? null,
    requestedAt: at.toISOString(),
    expiresAt: null,
    decidedBy: null,
    untold: false,
    ...(judged.ok
      ? { state: 'queued', opens: judged.opens, notes: judged.notes, comment: null }
      : { state: 'refused', opens: wish.value, notes: [], comment: judged.message }),
  };
}

/** Stores the request. If an equal one is still waiting, that is returned instead. */
function keep(root: Root, request: StoredRequest): Promise<StoredRequest> {
  const wish = ({ kind, opens, seconds, reason, thread }: StoredRequest): string =>
    JSON.stringify([kind, opens, seconds, reason, thread]);
  return editRequests(root, ({ requests }) => {
    const waiting = waitingLike(requests, request);
    const first =
      requests.find(({ id }) => id === request.id) ?? waiting.find((each) => wish(each) === wish(request));
    if (first) return first;
    const comment = `You have ${waiting.length} requests that wait for an answer already.`;
    const kept: StoredRequest =
      waiting.length < MAX_WAITING_PER_ACCOUNT ? request : { ...request, state: 'refused', comment };
    requests.push(kept);
    return kept;
  });
}
