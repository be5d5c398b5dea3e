// `import`: installs a lease from a file, on a machine with no network.
import { readSavedJson } from '@lockstep/disk';
import { relayedCode } from '@lockstep/model';
import { leaseFileSchema, MAX_AGENT_REPLY_BYTES, type LeaseFile } from '@lockstep/protocol';
import { answer, CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../host/root.js';
import { Round } from '../round/round.js';
import { keptPolicyNote, resultOf, throwIfNotInstalled, type SyncResult } from '../round/sync.js';
import { hasIdentity } from '../state/identity.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import { isRequested, takeFirstLease } from './enroll/first-lease.js';
import { describeSync } from './sync.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('install the policy in a file from "lockstep devices export", with the checks of a sync')
    .argument('<file>', 'the exported lease')
    .action(async (path: string, _: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('import');
      const file = await readSavedJson(path, leaseFileSchema, MAX_AGENT_REPLY_BYTES);
      if (!file.ok) {
        throw new CommandError(
          file.code,
          `Cannot import ${path}: ${file.reason}. "lockstep devices export" makes the file. Nothing installed was changed.`,
        );
      }
      const result = await importLease(root, file.value);
      answer(command, result, () => describeSync(result));
    });
}

/** A sync whose reply comes from a file. Its report waits for a network. */
async function importLease(root: Root, file: LeaseFile): Promise<SyncResult> {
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
