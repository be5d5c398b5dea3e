// Bundles that travel with a publish.
import { proofRoutes, type PublishRequest } from '@lockstep/protocol';
import { answer, plain } from '@lockstep/terminal';
import type { Command } from 'commander';
import { addText, wholeNumber } from '../arguments.js';
import { connect } from '../session/connect.js';
import { readBundle, writeBundle } from './folder.js';

export interface ProofFlags {
  proof?: string[];
}

export function withProofOption(publish: Command): Command {
  return publish.option(
    '--proof <dir>',
    'attach a bundle that "lockstep prove" wrote; repeat for more',
    addText,
  );
}

export function proofsOf({ proof }: ProofFlags): Pick<PublishRequest, 'proofs'> {
  const proofs = proof?.map((folder) =>
    Object.fromEntries(
      [...readBundle(folder)].map(([path, content]) => [path, Buffer.from(content).toString()]),
    ),
  );
  return proofs ? { proofs } : {};
}

export function addExportCommand(proof: Command): void {
  proof
    .command('export')
    .description('fetch the bundle that was attached to a published revision')
    .argument('<name>')
    .argument('<revision>', 'the revision that was proved', wholeNumber(1))
    .requiredOption('--out <dir>', 'where the bundle goes: a new or empty folder, or an earlier bundle')
    .option('--runtime <name>', 'which runtime, if it has proofs on several (default: the last attached)')
    .action(
      async (name: string, revision: number, flags: { out: string; runtime?: string }, command: Command) => {
        const query = { revision, runtime: flags.runtime };
        const { files, ...attached } = await connect().call(proofRoutes.bundle, { params: { name }, query });
        writeBundle(flags.out, new Map(Object.entries(files)));
        answer(command, attached, () =>
          plain(`Wrote the proof on ${attached.runtime}. Check it with: lockstep proof verify ${flags.out}`),
        );
      },
    );
}
