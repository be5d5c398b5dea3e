import { relayedCode } from '@lockstep/model';
import type { LeaseFile } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import type { Root } from '../../host/root.js';
import { Round } from '../../round/round.js';
import { whatStays, resultOf, throwIfNotInstalled, type SyncResult } from '../../round/sync.js';
import { hasIdentity } from '../../state/identity.js';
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
  const round = new Round(root);
  const state = await round.install({ kind: 'import', offer: file.offer });
  const assessment = await round.scanAndQueue({ always: false });
  if (state.ledger.refusal) throw refused(state.ledger.refusal);
  throwIfNotInstalled(state.ledger);
  return resultOf(root, state, assessment, held);
}
