import { createRequire } from 'node:module';
import { join } from 'node:path';
import { bundlesIn, loaderOf } from '@lockstep/disk';
import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';

type AddCommands = (program: Command) => void;

/** The first words of each group's commands, in the order of `--help`. A command loads only its own group. */
const GROUPS: [words: string[], load: () => Promise<AddCommands>][] = [
  [['serve'], async () => addServeCommand],
  [['policy'], async () => (await import('./policy/commands.js')).addPolicyCommands],
  [['rollout'], async () => (await import('./rollouts/commands.js')).addRolloutCommands],
  [['prove', 'proof'], async () => (await import('./prove/commands.js')).addProofCommands],
  [['enrollment'], async () => (await import('./enrollment/commands.js')).addEnrollmentCommands],
  [['mdm'], async () => (await import('./mdm/command.js')).addMdmCommands],
  [['devices'], async () => (await import('./devices/commands.js')).addDeviceCommands],
  [['exceptions'], async () => (await import('./exceptions/commands.js')).addExceptionCommands],
  [['findings'], async () => (await import('./findings/commands.js')).addFindingsCommand],
  [['extensions'], async () => (await import('./extensions/commands.js')).addExtensionCommands],
  [['activity'], async () => (await import('./activity/commands.js')).addActivityCommands],
  [['report'], async () => (await import('./report/command.js')).addReportCommand],
  [['evidence'], async () => (await import('./evidence/commands.js')).addEvidenceCommands],
  [['keys'], async () => (await import('./keys/commands.js')).addKeyCommands],
  [['audit'], async () => (await import('./audit/commands.js')).addAuditCommands],
  [['alerts'], async () => (await import('./alerts/commands.js')).addAlertCommands],
  [['backup', 'restore', 'move'], async () => (await import('./backup/commands.js')).addBackupCommands],
  [['approvals'], async () => (await import('./approvals/commands.js')).addApprovalCommands],
  [['people'], async () => (await import('./people/commands.js')).addPeopleCommands],
  [['token'], async () => (await import('./people/token-commands.js')).addTokenCommands],
  [['settings'], async () => (await import('./settings/commands.js')).addSettingCommands],
  [['login', 'logout', 'whoami'], async () => (await import('./session/commands.js')).addSessionCommands],
];

function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('start the server; it is configured through the environment')
    .action(() => {
      const folder = join(import.meta.dirname, '../server');
      loaderOf(bundlesIn(folder, createRequire(import.meta.url)), { precompiled: true })('./server.cjs');
    });
}

const program = new Command('lockstep')
  .description('Author, sign and publish sandbox policies, and see what each device holds.')
  .version(VERSION);

// Any other first word gets every group, so that help and "did you mean" are whole.
const named = GROUPS.find(([words]) => words.includes(process.argv[2] ?? ''));
for (const [, load] of named ? [named] : GROUPS) (await load())(program);

// Or a value further on that starts with "-V", as a thumbprint may, would print the version and exit 0.
program.enablePositionalOptions();

await runProgram(program);
