import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';
import { addDaemonCommand } from './daemon/command.js';
import { addEnrollCommand } from './enroll/command.js';
import { addUninstallCommand } from './enroll/uninstall.js';
import { addRequestCommands } from './exceptions/command.js';
import { addExplainCommand } from './explain/command.js';
import { addProveCommand } from './prove/command.js';
import { addRunCommand } from './run/command.js';
import { addStatusCommand } from './status/command.js';
import { addSyncCommand } from './sync/command.js';
import { addThreadCommands } from './threads/command.js';

const program = new Command('lockstep-agent')
  .description("Keep this machine's AI coding agents inside the sandbox that its organisation chose.")
  .version(VERSION)
  .option('--root <dir>', 'read settings, accounts, homes and state under this folder')
  .enablePositionalOptions();

addStatusCommand(program);
addExplainCommand(program);
addRunCommand(program);
addProveCommand(program);
addRequestCommands(program);
addThreadCommands(program);
addEnrollCommand(program);
addSyncCommand(program);
addDaemonCommand(program);
addUninstallCommand(program);

void runProgram(program);
