// Ends the exceptions that have expired, or whose thread has ended, before the policy is installed.
import { writeAtomic } from '@lockstep/disk';
import type { Thread } from '@lockstep/threads';
import type { Incident, Trust } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { advanced, corrected } from '../state/exception-record.js';
import { changeRequests, readRequests, type StoredRequest } from '../state/exception-requests.js';
import { readClocks, readExceptionRecord } from '../state/exceptions-in-force.js';
import { fileText, STATE } from '../state/files.js';
import { keepStateFolders } from '../state/folders.js';
import { incident } from '../state/ledger.js';

/**
 * Raises the time floor and records which exceptions have ended; on a revoked device, all have. The caller holds the
 * state lock. A failure is returned and not thrown, since the policy must still be installed. With `setsTime`, the
 * lease has just arrived and its date may also lower the floor.
 */
export async function endExceptions(
  root: Root,
  trust: Trust | null,
  revoked: boolean,
  setsTime: boolean,
): Promise<Incident | null> {
  try {
    await endWithThreads(root);
    if (!trust?.lease) return null;
    const [stored, clocks] = [readExceptionRecord(root), readClocks()];
    const record = stored && setsTime ? corrected(stored, trust.lease, clocks) : stored;
    if (record === stored && !(trust.lease.exceptions ?? record?.live.length)) return null;
    const { requests } = readRequests(root);
    const isOver = (id: string): boolean =>
      revoked || requests.some((each) => each.id === id && each.state === 'settled');
    keepStateFolders(root);
    writeAtomic(root.entry(STATE.exceptions), fileText(advanced(record, trust.lease, clocks, isOver)), 0o644);
    return null;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return incident('fault', 'install-failed', `${STATE.exceptions} cannot be written (${code ?? message}).`);
  }
}

function endsWithThread({ thread, state }: StoredRequest): boolean {
  return thread !== null && ['queued', 'pending', 'approved', 'expired'].includes(state);
}

async function endWithThreads(root: Root): Promise<void> {
  if (!readRequests(root).requests.some(endsWithThread)) return;
  let threads: Thread[];
  try {
    threads = (await import('../state/threads.js')).readThreads(root);
  } catch {
    // The workers report a damaged store. Until it is mended, exceptions run to their expiry.
    return;
  }
  changeRequests(root, ({ requests }) => {
    for (const request of requests.filter(endsWithThread)) {
      const thread = threads.find(({ id }) => id === request.thread?.id);
      if (thread?.endedAt !== request.threadEndedAt)
        Object.assign(request, { state: 'settled', untold: true });
    }
  });
}
