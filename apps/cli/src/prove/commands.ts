import { constants } from 'node:os';
import { join } from 'node:path';
import {
  claudeCodeRunner,
  findClient,
  hostPlatform,
  planBundle,
  planProof,
  prove,
  RUNTIME_NAMES,
  srtRunner,
  verifyBundle,
} from '@lockstep/proof';
import type { Bundle, Policies, RuntimeName } from '@lockstep/proof';
import { answer, CommandError, EXIT_REFUSED } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { contentOf } from '../policy-files/compile.js';
import { addExportCommand } from './attached.js';
import { claimFolder, readBundle, writeBundle } from './folder.js';
import { formatProof, formatVerification } from './views.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

interface ProveOptions {
  out: string;
  runtime: RuntimeName;
  plan?: boolean;
}

export function addProofCommands(program: Command): void {
  program
    .command('prove')
    .description(
      'try a policy, or a change to one, in the real sandbox and write the evidence; needs no server',
    )
    .usage('[options] [before] <after> --out <dir>')
    .argument('<before>', 'the policy file as it was; given alone, the policy to prove')
    .argument('[after]', 'the policy file as it would be')
    .requiredOption('--out <dir>', 'where the bundle goes: a new or empty folder, or an earlier bundle')
    .addOption(new Option('--runtime <name>', 'what runs the probes').choices(RUNTIME_NAMES).default('srt'))
    .option('--plan', 'write the matrix with every row pending, and run nothing')
    .action(async (first: string, second: string | undefined, options: ProveOptions, command: Command) => {
      const policies = {
        before: second === undefined ? null : contentOf(first, undefined, 'proved'),
        after: contentOf(second ?? first, undefined, 'proved'),
      };
      claimFolder(options.out);
      const { proof, files } = options.plan
        ? planBundle(planProof(policies, options.runtime, hostPlatform()))
        : await runProof(policies, options.runtime);
      writeBundle(options.out, files);
      answer(command, proof, () => formatProof(proof, options.out));
      if (proof.verdict === 'insufficient') process.exitCode = EXIT_REFUSED;
    });

  const bundles = program.command('proof').description('work with the bundles that "prove" writes');
  addExportCommand(bundles);
  bundles
    .command('verify')
    .description('check a bundle, and judge its evidence again; needs no server and runs no probe')
    .argument('<dir>', "the bundle's folder")
    .option('--policy <file>', 'also require that this policy is the one that was proved')
    .action((folder: string, { policy }: { policy?: string }, command: Command) => {
      const expected = policy === undefined ? {} : { after: contentOf(policy, undefined, 'verified') };
      const verification = verifyBundle(readBundle(folder), expected);
      answer(command, verification, () => formatVerification(verification));
      if (verification.verdict !== 'sufficient') process.exitCode = EXIT_REFUSED;
    });
}

/** A signal ends every launch, and the command ends once they are cleared away. */
async function runProof(policies: Policies, runtime: RuntimeName): Promise<Bundle> {
  const stop = new AbortController();
  const { signal } = stop;
  const interrupt = (name: NodeJS.Signals): void =>
    stop.abort(
      new CommandError('interrupted', 'Interrupted. No proof was written.', {
        exitCode: 128 + constants.signals[name],
      }),
    );
  const progress = (line: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line}`);
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    progress(`Starting ${runtime}`);
    const launcher = { agent: join(__dirname, '../agent') };
    const runner =
      runtime === 'srt'
        ? srtRunner(join(__dirname, 'prover.cjs'), launcher)
        : await claudeCodeRunner(findClient(process.env.PATH ?? ''), launcher, { signal });
    const onProgress = (done: number, total: number): void =>
      progress(`${done} of ${total} launches of ${runtime} done`);
    return await prove(policies, runner, { signal, onProgress });
  } finally {
    progress('');
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
