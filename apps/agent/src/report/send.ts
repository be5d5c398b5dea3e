// Sends the queued reports to the server.
import { readFileSync, rmSync } from 'node:fs';
import {
  agentRoutes,
  ApiError,
  MAX_REPORT_BATCH_BYTES,
  MAX_REPORTS_PER_CALL,
  type CallOptions,
  type ResponseOf,
} from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { noteInLedger, readLedger } from '../state/ledger.js';
import { CALL_TIMEOUT_MS, callAsDevice, isRetirement } from '../state/server.js';
import { queuedReports, type QueuedReport } from './queue.js';

/** Sends the queue, oldest first. A report is deleted only once answered; the server ignores one sent twice. */
export async function sendReports(root: Root, options: CallOptions = {}): Promise<void> {
  let most = MAX_REPORTS_PER_CALL;
  for (let batch; (batch = nextBatch(root, most)).length > 0;) {
    try {
      await sendBatch(root, batch, { timeoutMs: CALL_TIMEOUT_MS, ...options });
    } catch (error) {
      // A proxy may take less than the server does. One report that never fits must not hold up the rest.
      if (!(error instanceof ApiError) || error.details.status !== 413) throw error;
      most = Math.ceil(batch.length / 2);
      if (batch.length > 1) continue;
      warn('it is larger than the server or its proxy accepts');
    }
    for (const { path } of batch) rmSync(path, { force: true });
  }
}

async function sendBatch(root: Root, batch: readonly QueuedReport[], options: CallOptions): Promise<void> {
  const reports = batch.flatMap(readUnlessSent);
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

/** `sync` and the daemon may be sending the same queue. */
function readUnlessSent({ path }: QueuedReport): string[] {
  try {
    return [readFileSync(path, 'utf8')];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}
