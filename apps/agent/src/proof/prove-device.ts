import type { Trust } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { withStateLock } from '../state/lock.js';
import { heardRequest, isAsked, writeRecord } from '../state/proofs.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import type { ProofOutcome } from './messages.js';
import { runProof, type ProofOptions } from './run-proof.js';
import { subjectOf, type Subject } from './subject.js';

/** Only root's result is stored, and only if the policy stood still while the probes ran. */
export async function proveDevice(
  root: Root,
  { fingerprint, ...job }: Subject,
  options: ProofOptions = {},
): Promise<ProofOutcome & { stored: boolean }> {
  const answers = heardRequest(root);
  const outcome = await runProof({ root: root.folder ?? undefined, ...job }, options);
  if (!root.callerIsRoot) return { ...outcome, stored: false };
  const stored = await withStateLock(root, async () => {
    const now = await loadPublicTrust(root);
    if (now.state !== 'verified' || subjectOf(root, now.trust)?.fingerprint !== fingerprint) return false;
    const { proofs, setup } = outcome;
    writeRecord(root, {
      format: 1,
      at: new Date().toISOString(),
      subject: fingerprint,
      setup,
      answers,
      proofs,
    });
    return true;
  });
  return { ...outcome, stored };
}

export async function proveIfAsked(root: Root, trust: Trust | null): Promise<void> {
  const subject = isAsked(root) && subjectOf(root, trust);
  if (subject) await proveDevice(root, subject);
}
