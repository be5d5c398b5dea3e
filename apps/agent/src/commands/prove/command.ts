import { ApiError } from '@lockstep/protocol';
import { answer, CommandError, EXIT_REFUSED } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../../host/root.js';
import { proveDevice, proofSubjectOf } from '../../proof/prove.js';
import { Round } from '../../round/round.js';
import { notEnrolled } from '../../state/identity.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { provePage } from './page.js';

const SEND_TIMEOUT_MS = 3000;

export function addProveCommand(program: Command): void {
  program
    .command('prove')
    .description("run the policy's probes in the real sandbox; exits 0 only when sufficient")
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      const loaded = await loadPublicTrust(root);
      if (loaded.state === 'not-enrolled') throw notEnrolled();
      if (loaded.state === 'refused') throw new CommandError('no-policy', loaded.message);
      const subject = proofSubjectOf(root, loaded.trust);
      if (!subject) throw new CommandError('no-policy', 'This device has no policy to prove.');

      const { setup: _setup, ...outcome } = await proveDevice(root, subject);
      const reported = outcome.stored && (await report(root));
      answer(command, { ...outcome, policy: loaded.trust.grant?.policy, reported }, () =>
        provePage(outcome, storageNote(root, outcome.stored, reported)),
      );
      if (outcome.verdict !== 'sufficient') process.exitCode = EXIT_REFUSED;
    });
}

/** Whether the server has the report. If not, it stays in the queue. */
async function report(root: Root): Promise<boolean> {
  const round = new Round(root);
  await round.scanAndQueue({ always: true });
  try {
    await round.send({ timeoutMs: SEND_TIMEOUT_MS });
    return true;
  } catch (error) {
    if (error instanceof ApiError) return false;
    throw error;
  }
}

function storageNote(root: Root, stored: boolean, reported: boolean): string {
  if (reported) return 'The result is stored and reported.';
  if (stored)
    return 'The result is stored. The server did not take its report, which waits for the next sync.';
  return root.callerIsRoot
    ? 'The policy changed meanwhile, so the result is not stored. Run this again.'
    : "Only root's result is stored and reported.";
}
