// Sends the queued reports to the server, with those of their states that it lacks.
import { rmSync } from 'node:fs';
import {
  agentRoutes,
  ApiError,
  MAX_REPORT_BATCH_BYTES,
  MAX_REPORTS_PER_CALL,
  type CallOptions,
  type ResponseOf,
} from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import { signerFor, signReport, statesNamedBy } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { noteInLedger, readLedger } from '../state/ledger.js';
import { CALL_TIMEOUT_MS, callAsDevice, isRetirement } from '../state/server.js';
import { openQueued, queuedReports, readState, readUnlessSent, type QueuedReport } from './queue.js';
import { abridged } from './thinning.js';

/** Enough for someone who goes back and forth between a few settings. */
const STATES_REMEMBERED = 50;

interface Batch {
  queued: QueuedReport[];
  reports: string[];
  /** The texts to send along, by hash. */
  states: Map<string, string>;
}

/** Sends the queue, oldest first. A report is deleted only once answered; the server ignores one sent twice. */
export async function sendReports(root: Root, options: CallOptions = {}): Promise<void> {
  const timed = { timeoutMs: CALL_TIMEOUT_MS, ...options };
  let most = MAX_REPORTS_PER_CALL;
  // The ledger only guesses what the server has. A restore or the retention may have taken a state away.
  const wanted = new Set<string>();
  for (let batch; (batch = nextBatch(root, most, wanted)).queued.length > 0;) {
    const missing = await unlessTooLarge(sendBatch(root, batch, timed));
    // A proxy may take less than the server does. One report that never fits must not hold up the rest.
    if (!missing) {
      most = Math.ceil(batch.queued.length / 2);
      if (batch.queued.length > 1) continue;
      await sendAbridged(root, batch.queued[0] as QueuedReport, timed);
    } else if (missing.length > 0) {
      for (const hash of missing) wanted.add(hash);
      continue;
    }
    for (const { path } of batch.queued) rmSync(path, { force: true });
    wanted.clear();
  }
}

/** A user can make a report too large for a proxy, and that must not keep its locks from the server. */
async function sendAbridged(root: Root, queued: QueuedReport, options: CallOptions): Promise<void> {
  const { device, key } = readIdentity(root);
  const signer = await signerFor(key);
  const report = await openQueued(root.host(STATE.reports), queued, { id: device, signer });
  if (!report) return;
  warn('it is larger than the server or its proxy accepts, so it is sent without its findings');
  const batch = { reports: [await signReport(abridged(report), signer)], states: new Map() };
  if (!(await unlessTooLarge(sendBatch(root, batch, options))))
    warn('it is too large even so, and is dropped');
}

async function unlessTooLarge<T>(sending: Promise<T>): Promise<T | null> {
  try {
    return await sending;
  } catch (error) {
    if (error instanceof ApiError && error.details.status === 413) return null;
    throw error;
  }
}

/** Returns the states that the server asks for. Unless there are none, it has taken nothing. */
async function sendBatch(
  root: Root,
  { reports, states }: Omit<Batch, 'queued'>,
  options: CallOptions,
): Promise<string[]> {
  const { retired: wasRetired, sentStates } = readLedger(root);
  if (reports.length === 0 || wasRetired) return [];
  const body = { reports, ...(states.size > 0 && { states: [...states.values()] }) };
  const { missing, results, retired } = await callAsDevice(root, agentRoutes.report, { body }, options).catch(
    async (error: unknown): Promise<ResponseOf<typeof agentRoutes.report>> => {
      if (isRetirement(root, error)) return { missing: [], results: [], retired: true };
      if (isCloneFlag(error)) await noteInLedger(root, { cloneFlag: error.message });
      throw error;
    },
  );
  const named = reports.flatMap((signed) => statesNamedBy(signed));
  if (!missing && named.length > 0) {
    throw new ApiError(
      'unsupported-format',
      'The server is older than this agent, and cannot read its reports. They stay queued. Ask an administrator to upgrade the server.',
    );
  }
  // Asking again would never end.
  if (missing?.some((hash) => states.has(hash) || !named.includes(hash))) {
    throw new ApiError(
      'bad-reply',
      'The server asks for a state that it was sent, or that no report names. Check that no proxy alters requests.',
    );
  }
  if (missing?.length) return missing;
  await noteInLedger(root, {
    cloneFlag: null,
    ...(retired && { retired }),
    ...(states.size > 0 && {
      sentStates: [...new Set([...named.toReversed(), ...sentStates])].slice(0, STATES_REMEMBERED),
    }),
  });
  for (const { outcome, message = '' } of results) if (outcome === 'refused') warn(message);
  return [];
}

export function isCloneFlag(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 'device-cloned';
}

function warn(why: string): void {
  process.stderr.write(`lockstep-agent: the server refused a report: ${plain(why)}\n`);
}

/** The oldest reports that fit in one call, with the states that are `wanted` or were never sent. */
function nextBatch(root: Root, most: number, wanted: ReadonlySet<string>): Batch {
  const folder = root.host(STATE.reports);
  const { sentStates } = readLedger(root);
  const batch: Batch = { queued: [], reports: [], states: new Map() };
  let bytes = 0;
  for (const queued of queuedReports(folder)) {
    const signed = readUnlessSent(queued);
    if (signed === null) continue;
    const states = statesNamedBy(signed)
      .filter((hash) => !batch.states.has(hash) && (wanted.has(hash) || !sentStates.includes(hash)))
      .map((hash) => [hash, readState(folder, hash)] as const);
    // The server may still have a state that is lost here. If it has not, it shows the time as a gap.
    if (states.some(([hash, text]) => text === null && wanted.has(hash))) {
      // Another process may have sent or abridged it meanwhile.
      if (readUnlessSent(queued) !== signed) return nextBatch(root, most, wanted);
      warn('a file that it needs is damaged, so it is dropped');
      rmSync(queued.path, { force: true });
      continue;
    }
    bytes +=
      signed.length + states.reduce((sum, [, text]) => sum + Buffer.byteLength(JSON.stringify(text)), 0);
    if (bytes > MAX_REPORT_BATCH_BYTES && batch.queued.length > 0) break;
    for (const [hash, text] of states) if (text !== null) batch.states.set(hash, text);
    batch.reports.push(signed);
    if (batch.queued.push(queued) === most) break;
  }
  return batch;
}
