// Sends the queued reports to the server.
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
import { signerFor, signReport } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { noteInLedger, readLedger } from '../state/ledger.js';
import { CALL_TIMEOUT_MS, callAsDevice, isRetirement } from '../state/server.js';
import { openQueued, queuedReports, readUnlessSent, type QueuedReport } from './queue.js';
import { abridged } from './thinning.js';

/** Sends the queue, oldest first. A report is deleted only once answered; the server ignores one sent twice. */
export async function sendReports(root: Root, options: CallOptions = {}): Promise<void> {
  const timed = { timeoutMs: CALL_TIMEOUT_MS, ...options };
  let most = MAX_REPORTS_PER_CALL;
  for (let batch; (batch = nextBatch(root, most)).length > 0;) {
    const reports = batch.flatMap((each) => readUnlessSent(each) ?? []);
    // A proxy may take less than the server does. One report that never fits must not hold up the rest.
    if (!(await fits(sendBatch(root, reports, timed)))) {
      most = Math.ceil(batch.length / 2);
      if (batch.length > 1) continue;
      await sendAbridged(root, batch[0] as QueuedReport, timed);
    }
    for (const { path } of batch) rmSync(path, { force: true });
  }
}

/** A user can make a report too large for a proxy, and that must not keep its locks from the server. */
async function sendAbridged(root: Root, queued: QueuedReport, options: CallOptions): Promise<void> {
  const { device, key } = readIdentity(root);
  const signer = await signerFor(key);
  const report = await openQueued(queued, { id: device, signer });
  if (!report) return;
  warn('it is larger than the server or its proxy accepts, so it is sent without its findings');
  if (!(await fits(sendBatch(root, [await signReport(abridged(report), signer)], options))))
    warn('it is too large even so, and is dropped');
}

async function fits(sending: Promise<void>): Promise<boolean> {
  try {
    await sending;
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.details.status === 413) return false;
    throw error;
  }
}

async function sendBatch(root: Root, reports: string[], options: CallOptions): Promise<void> {
  if (reports.length === 0) return;
  if (readLedger(root).retired) return;
  const { results, retired } = await callAsDevice(
    root,
    agentRoutes.report,
    { body: { reports } },
    options,
  ).catch(async (error: unknown): Promise<ResponseOf<typeof agentRoutes.report>> => {
    if (isRetirement(root, error)) return { results: [], retired: true };
    if (isCloneFlag(error)) await noteInLedger(root, { cloneFlag: error.message });
    throw error;
  });
  await noteInLedger(root, { cloneFlag: null, ...(retired && { retired }) });
  for (const { outcome, message = '' } of results) if (outcome === 'refused') warn(message);
}

export function isCloneFlag(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 'device-cloned';
}

function warn(why: string): void {
  process.stderr.write(`lockstep-agent: the server refused a report: ${plain(why)}\n`);
}

function nextBatch(root: Root, most: number): QueuedReport[] {
  let bytes = 0;
  return queuedReports(root.host(STATE.reports))
    .slice(0, most)
    .filter((report, index) => (bytes += report.bytes) <= MAX_REPORT_BATCH_BYTES || index === 0);
}
