// Installs a lease from a file, on a machine with no network.
import { readSavedJson } from '@lockstep/disk';
import { relayedCode } from '@lockstep/model';
import { leaseFileSchema, MAX_AGENT_REPLY_BYTES, type LeaseFile } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { Root } from '../../host/root.js';
import { Round } from '../../round/round.js';
import { keptPolicyNote, resultOf, throwIfNotInstalled, type SyncResult } from '../../round/sync.js';
import { hasIdentity } from '../../state/identity.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { isRequested, takeFirstLease } from '../enroll/first-lease.js';

/** A sync whose reply comes from a file. Its report waits for a network. */
export async function importLease(root: Root, path: string): Promise<SyncResult> {
  const file = await readLeaseFile(path);
  const before = await loadPublicTrust(root);
  const held = before.state === 'verified' ? before.trust.grant?.policy : undefined;
  const refused = ({ code, message }: { code: string; message: string }): CommandError =>
    new CommandError(relayedCode(code), `Refused the file. ${message} ${keptPolicyNote(held)}`);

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

async function readLeaseFile(path: string): Promise<LeaseFile> {
  const file = await readSavedJson(path, leaseFileSchema, MAX_AGENT_REPLY_BYTES);
  if (!file.ok) {
    throw new CommandError(
      file.code,
      `Cannot import ${path}: ${file.reason}. "lockstep devices export" makes the file. Nothing installed was changed.`,
    );
  }
  return file.value;
}
