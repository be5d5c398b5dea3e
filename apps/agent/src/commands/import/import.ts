import { relayedCode } from '@lockstep/model';
import type { LeaseFile } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { settle } from '../../enforce/reconcile.js';
import type { Root } from '../../host/root.js';
import { assess } from '../../report/assess.js';
import { standingOf } from '../../report/verdict.js';
import { writeReport } from '../../report/write.js';
import { whatStays, type SyncResult } from '../../round/sync.js';
import { scan } from '../../scan/scan.js';
import { hasIdentity } from '../../state/identity.js';
import { storedProofs } from '../../state/proofs.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { isRequested, takeFirstLease } from '../enroll/first-lease.js';

/** A sync whose reply comes from a file. Its report waits for a network. */
export async function importLease(root: Root, file: LeaseFile): Promise<SyncResult> {
  const before = await loadPublicTrust(root);
  const held = before.state === 'verified' ? before.trust.grant?.policy : undefined;
  const refused = ({ code, message }: { code: string; message: string }): CommandError =>
    new CommandError(relayedCode(code), `Refused the file. ${message} ${whatStays(held)}`);

  const first = isRequested(root) ? await takeFirstLease(root, file) : null;
  if (first && !first.ok) throw refused(first);
  if (!hasIdentity(root)) {
    throw new CommandError(
      'not-enrolled',
      'This machine is not enrolled. With no network, start with: lockstep-agent enroll --server URL --token TOKEN --request FILE',
    );
  }
  const state = await settle(root, { kind: 'import', offer: file.offer });
  const { identity, trust, ledger, incidents } = state;
  const assessment = assess(root, trust, await scan(root, trust));
  await writeReport(root, state, assessment, { always: false });
  if (ledger.refusal) throw refused(ledger.refusal);
  if (ledger.fault)
    throw new CommandError(
      relayedCode(ledger.fault.code),
      `The policy is not installed: ${ledger.fault.message}`,
    );

  const standing = standingOf(
    trust,
    ledger,
    assessment.locks,
    storedProofs(root, trust?.grant?.policy),
    assessment.runtimes,
  );
  const changed = JSON.stringify(standing.policy) !== JSON.stringify(held ?? null);
  return { device: identity.device, ...standing, changed, incidents };
}
