// Decides whether a report is due, then signs and queues it.
import { REPORT_INTERVAL_MS } from '@lockstep/model';
import { FEATURES, heldLeaseSchema, nextNumber, sha256Hex, signerFor, signReport } from '@lockstep/trust';
import type { StoredState } from '../enforce/reconcile.js';
import { describeMachine, marksOf } from '../host/machine.js';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { readLedger, writeLedger, type Ledger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import { storedProofs } from '../state/proofs.js';
import type { Assessment } from './assess.js';
import { enqueue, keepWithinLimit, queuedReports } from './queue.js';
import { recordResult } from './result.js';

/**
 * By queue, the counter of a changed report that this process could not write, as on a disk that a user has filled. The
 * next report names it as its `previous`, so that the server does not count the time as held.
 */
const unwritten = new Map<string, number>();

/**
 * Signs a report and queues it, if anything changed or the last one is an hour old. If another process has
 * installed something since the scan, the assessment is dropped: that process will report.
 */
export function writeReport(
  root: Root,
  assessed: StoredState,
  { scannedAt, worsened, ...assessment }: Assessment,
  { always }: { always: boolean },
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
    const fingerprint = sha256Hex(JSON.stringify(facts));
    const now = new Date();
    const folder = root.host(STATE.reports);
    if (!always && !unwritten.has(folder) && !isDue(ledger, fingerprint, now)) return;

    const counters = [
      ledger.lastReport?.counter,
      queuedReports(folder).at(-1)?.counter,
      unwritten.get(folder),
    ];
    const last = Math.max(...counters.map((counter) => counter ?? 0));
    const stamp = { counter: nextNumber(last, now), madeAt: now.toISOString() };
    const report = { ...facts, ...stamp, previous: last, scannedAt, incidents: ledger.incidents };
    const signer = await signerFor(identity.key);
    if (fingerprint !== ledger.lastReport?.fingerprint) unwritten.set(folder, stamp.counter);
    enqueue(folder, stamp.counter, await signReport(report, signer));
    unwritten.delete(folder);
    const lastScan = { at: scannedAt, digest: facts.policy?.digest ?? null, ...worsened };
    writeLedger(root, { ...ledger, incidents: [], lastScan, lastReport: { ...stamp, fingerprint } });
    await keepWithinLimit(folder, { id: identity.device, signer });
  });
}

function isDue({ lastReport, incidents }: Ledger, fingerprint: string, now: Date): boolean {
  if (lastReport?.fingerprint !== fingerprint || incidents.length > 0) return true;
  // The absolute difference, so that a clock that was set back does not silence the device.
  return Math.abs(now.getTime() - Date.parse(lastReport.madeAt)) >= REPORT_INTERVAL_MS;
}
