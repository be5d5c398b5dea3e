// The commands of `lockstep`. Each loads only its own group.
import { join } from 'node:path';
import { bundlesIn, loaderOf } from '@lockstep/disk';
import { VERSION } from '@lockstep/protocol';
import { groupsFor, runProgram, type CommandGroups } from '@lockstep/terminal';
import { Command } from 'commander';

const GROUPS: CommandGroups = [
  [['serve'], async () => addServeCommand],
  [['policy'], async () => (await import('./policy/commands.js')).loadPolicyCommands()],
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
      const folder = join(__dirname, '../server');
      loaderOf(bundlesIn(folder, require), { precompiled: true })('./server.cjs');
    });
}

async function main(): Promise<void> {
  const program = new Command('lockstep')
    .description('Author, sign and publish sandbox policies, and see what each device holds.')
    .version(VERSION);

  const word = process.argv[2];
  if (word !== '--version') for (const add of await groupsFor(GROUPS, word)) add(program);

  // Or a value further on that starts with "-V", as a thumbprint may, would print the version and exit 0.
  program.enablePositionalOptions();

  await runProgram(program);
}

void main();
