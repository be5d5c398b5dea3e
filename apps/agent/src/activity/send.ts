// Signs the queued activity and sends it, apart from reports.
import { sendActivityRoute, ApiError, type CallOptions } from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import { signActivity, signerFor } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { readIdentity } from '../state/identity.js';
import { readLedger } from '../state/ledger.js';
import { CALL_TIMEOUT_MS, callAsDevice } from '../state/server.js';
import {
  emptyBatch,
  fillBatch,
  hasQueue,
  readQueue,
  withActivityLock,
  writeQueue,
  type Batch,
  type Queue,
} from './queue.js';
import { takeNotes } from './take.js';

/** Signed, and sent as often as the daemon will, it stays within what the server takes from one device. */
const BATCH_BYTES = 128 * 1024;
const SMALLEST_BATCH_BYTES = 2 * 1024;
/** Ends a `sync` while accounts keep adding. */
const MAX_BATCHES_PER_SYNC = 100;

/**
 * Sends one batch, and says whether more waits. It throws an `ApiError` when there is no answer; the same batch is then
 * sent next time, and the server stores it once.
 */
export async function sendBatch(root: Root, options: CallOptions = {}): Promise<boolean> {
  const { revoked, retired } = readLedger(root);
  if (revoked || retired || !hasQueue(root)) return false;
  for (let maxBytes = BATCH_BYTES; ; maxBytes /= 2) {
    const { device, batch } = await editQueue(
      root,
      (queue) => queue.batch ?? fillBatch(root, queue, maxBytes),
    );
    if (!batch) return false;
    // The daemon and a `sync` may both have sent it.
    const isSent = (queue: Queue): boolean => queue.batch?.counter === batch.counter;
    try {
      await post(root, device, batch, options);
      await editQueue(root, (queue) => isSent(queue) && (queue.batch = null));
      return hasQueue(root);
    } catch (error) {
      // A proxy may take less than the server does.
      if (statusOf(error) !== 413 || maxBytes <= SMALLEST_BATCH_BYTES) throw error;
      await editQueue(root, (queue) => isSent(queue) && emptyBatch(queue));
    }
  }
}

/** What `sync` and `uninstall` do in the daemon's place. */
export async function takeAndSend(root: Root, options?: CallOptions): Promise<void> {
  await takeNotes(root);
  for (let sent = 1; (await sendBatch(root, options)) && sent < MAX_BATCHES_PER_SYNC; sent++);
}

/** A server from before activity has no such route. The queue waits for its upgrade. */
export function takesNoActivity(error: unknown): boolean {
  return statusOf(error) === 404;
}

function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.details.status : undefined;
}

function editQueue(root: Root, edit: (queue: Queue) => unknown): Promise<Queue> {
  return withActivityLock(root, () => {
    const queue = readQueue(root);
    const before = queue.batch;
    edit(queue);
    // An outage costs no write for each attempt.
    if (!before || queue.batch !== before) writeQueue(root, queue);
    return queue;
  });
}

async function post(root: Root, device: string, batch: Batch, options: CallOptions): Promise<void> {
  const signer = await signerFor(readIdentity(root).key);
  const body = { batch: await signActivity({ ...batch, device, at: new Date().toISOString() }, signer) };
  const timed = { timeoutMs: CALL_TIMEOUT_MS, ...options };
  const { outcome, message = '' } = await callAsDevice(root, sendActivityRoute, { body }, timed);
  if (outcome === 'refused')
    process.stderr.write(`lockstep-agent: the server refused a batch of activity: ${plain(message)}\n`);
}
