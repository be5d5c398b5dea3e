import { readFileSync, rmSync } from 'node:fs';
import {
  agentRoutes,
  MAX_REPORT_BATCH_BYTES,
  MAX_REPORTS_PER_CALL,
  type CallOptions,
} from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import type { Root } from '../machine/root.js';
import { STATE } from '../state/files.js';
import { CALL_TIMEOUT_MS, callAsDevice } from '../sync/server.js';
import { queuedReports, type QueuedReport } from './queue.js';

/** Sends the queue, oldest first. A report leaves it only once answered; the server drops a repeat by its counter. */
export async function sendReports(root: Root, options: CallOptions = {}): Promise<void> {
  for (let batch = nextBatch(root); batch.length > 0; batch = nextBatch(root)) {
    const reports = batch.flatMap(readUnlessSent);
    if (reports.length === 0) continue;
    const call = { timeoutMs: CALL_TIMEOUT_MS, ...options };
    const { results } = await callAsDevice(root, agentRoutes.report, { body: { reports } }, call);
    for (const { outcome, message = '' } of results) {
      if (outcome === 'refused')
        process.stderr.write(`lockstep-agent: the server refused a report: ${plain(message)}\n`);
    }
    for (const { path } of batch) rmSync(path, { force: true });
  }
}

function nextBatch(root: Root): QueuedReport[] {
  let bytes = 0;
  return queuedReports(root.host(STATE.reports))
    .slice(0, MAX_REPORTS_PER_CALL)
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
