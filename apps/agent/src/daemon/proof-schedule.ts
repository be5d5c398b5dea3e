import { setTimeout as delay } from 'node:timers/promises';
import { proofShortfall } from '@lockstep/trust';
import type { StoredState } from '../enforce/reconcile.js';
import type { Root } from '../host/root.js';
import { clientSetup, fingerprintOf } from '../proof/client-setup.js';
import { deviceLauncher } from '../proof/device-launcher.js';
import { proveDevice, proofSubjectOf, type ProofSubject } from '../proof/prove.js';
import { lastProofRequest, isProofRequested, readProofRecord, type ProofRecord } from '../state/proofs.js';
import { log } from './log.js';

const DAY_MS = 86_400_000;
/** Lets the report of a new policy leave first, and a burst of changes pass. */
const START_DELAY_MS = 2000;
/** Someone who can change a managed file must not keep the machine proving. */
const SETUP_GAP_MS = 60_000;

/** `setup` is called last, since it reads the disk. */
export function isDue(
  record: ProofRecord | null,
  subject: string,
  setup: () => string | null,
  now: number,
): boolean {
  if (record?.subject !== subject) return true;
  // The absolute difference, so that a clock that was set back does not postpone the proof.
  const age = Math.abs(now - Date.parse(record.at));
  return age >= DAY_MS || (age >= SETUP_GAP_MS && record.setup !== setup());
}

/** When the daemon proves: after a change of policy or of the client's setup, daily, and on request. */
export class ProofSchedule {
  private lastRequest: string | null;

  constructor(
    private readonly root: Root,
    private readonly signal: AbortSignal,
    private readonly onProof: () => void,
  ) {
    this.lastRequest = lastProofRequest(root);
  }

  /** Whether a poll has brought a request since the last call. */
  hasNewRequest(): boolean {
    const before = this.lastRequest;
    this.lastRequest = lastProofRequest(this.root);
    return this.lastRequest !== before;
  }

  async proveIfDue(current: () => StoredState | null): Promise<void> {
    const { root, signal } = this;
    if (!this.due(current())) return;
    if (!isProofRequested(root)) await delay(START_DELAY_MS, undefined, { signal });
    const subject = this.due(current());
    if (!subject) return;
    const { proofs, stored } = await proveDevice(root, subject, { signal, background: true });
    if (!stored) return;
    for (const proof of proofs) {
      if (proof.result === 'proved') log('info', 'proved', `The locks are proved on ${proof.runtime}.`);
      else log('warn', proof.result === 'failed' ? 'proof-failed' : 'not-proved', proofShortfall(proof));
    }
    this.onProof();
  }

  private due(state: StoredState | null): ProofSubject | null {
    const { root } = this;
    const subject = state && !state.ledger.fault ? proofSubjectOf(root, state.trust) : null;
    if (!subject || isProofRequested(root)) return subject;
    const setup = (): string => fingerprintOf(clientSetup(root), deviceLauncher(root));
    return isDue(readProofRecord(root), subject.fingerprint, setup, Date.now()) ? subject : null;
  }
}
