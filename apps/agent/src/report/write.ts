// Decides whether a report is due, then signs and queues it.
import { REPORT_INTERVAL_MS } from '@lockstep/model';
import { FEATURES, heldLeaseSchema, nextNumber, packReport, signerFor } from '@lockstep/trust';
import type { StoredState } from '../enforce/reconcile.js';
import { describeMachine, marksOf } from '../host/machine.js';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { readLedger, writeLedger, type Ledger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import { storedProofs } from '../state/proofs.js';
import type { Assessment } from './assess.js';
import { fingerprintOf, type Draft, type Pacer } from './pacer.js';
import { enqueue, keepWithinLimit, queuedReports } from './queue.js';
import { recordResult } from './result.js';

/**
 * By queue, the counter of a changed report that this process could not write, as on a disk that a user has filled. The
 * next report names it as its `previous`, so that the server does not count the time as held.
 */
const unwritten = new Map<string, number>();

export interface ReportOptions {
  /** Even if nothing changed. */
  always: boolean;
  /** For the daemon, which any user can make scan. */
  pacer?: Pacer;
}

/**
 * Signs a report and queues it, if anything changed or the last one is an hour old. If another process has
 * installed something since the scan, the assessment is dropped: that process will report.
 */
export function writeReport(
  root: Root,
  assessed: StoredState,
  { scannedAt, worsened, ...assessment }: Assessment,
  { always, pacer }: ReportOptions,
): Promise<void> {
  return withStateLock(root, async () => {
    const identity = readIdentity(root);
    const ledger = readLedger(root);
    if (JSON.stringify(ledger.written) !== JSON.stringify(assessed.ledger.written)) return;

    const { trust } = assessed;
    const facts = {
      device: identity.device,
      machine: describeMachine(root),
      marks: marksOf(root, identity.key),
      lease: trust?.lease ? heldLeaseSchema.parse(trust.lease) : null,
      policy: ledger.fault ? null : (trust?.grant?.policy ?? null),
      refusal: ledger.refusal ?? ledger.fault,
      proofs: storedProofs(root, trust?.grant?.policy),
      features: [...FEATURES],
      ...assessment,
    };
    recordResult(root, { ...facts, scannedAt });
    const now = new Date();
    const scanned: Draft = { ...facts, scannedAt, madeAt: now.toISOString() };
    const folder = root.host(STATE.reports);
    const isOwed = always || unwritten.has(folder) || isDue(ledger, now);
    const queued = ledger.lastReport?.fingerprint;
    const drafts =
      pacer?.admit(scanned, queued, isOwed) ?? (isOwed || fingerprintOf(scanned) !== queued ? [scanned] : []);
    if (drafts.length === 0) return;

    const signer = await signerFor(identity.key);
    const lastScan = { at: scannedAt, digest: facts.policy?.digest ?? null, ...worsened };
    let { lastReport } = ledger;
    let current: string[] = [];
    for (const draft of drafts) {
      const counters = [lastReport?.counter, queuedReports(folder).at(-1)?.counter, unwritten.get(folder)];
      const previous = Math.max(...counters.map((counter) => counter ?? 0));
      const counter = nextNumber(previous, now);
      const fingerprint = fingerprintOf(draft);
      if (fingerprint !== lastReport?.fingerprint) unwritten.set(folder, counter);
      const incidents = draft === drafts.at(-1) ? ledger.incidents : [];
      const packed = await packReport({ ...draft, counter, previous, incidents }, signer);
      enqueue(folder, counter, packed);
      unwritten.delete(folder);
      lastReport = { counter, madeAt: draft.madeAt, fingerprint };
      current = [...packed.states.keys()];
    }
    writeLedger(root, { ...ledger, incidents: [], lastScan, lastReport });
    await keepWithinLimit(folder, { id: identity.device, signer }, current);
  });
}

/** Whether a report is due even if the scan found nothing new. */
function isDue({ lastReport, incidents }: Ledger, now: Date): boolean {
  if (!lastReport || incidents.length > 0) return true;
  // The absolute difference, so that a clock that was set back does not silence the device.
  return Math.abs(now.getTime() - Date.parse(lastReport.madeAt)) >= REPORT_INTERVAL_MS;
}
