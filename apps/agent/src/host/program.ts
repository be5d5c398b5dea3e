import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';
import { noteCaller } from './callers.js';
import { Root } from './root.js';
import { isInsideSandbox, needsOwnTerminal } from './sandbox.js';

/** These work from inside a sandbox, or refuse in words of their own. */
const FIT_FOR_SANDBOXES = [
  'status',
  'explain',
  'activity',
  'request',
  'requests',
  'run',
  'launch',
  'blocked',
  'answer',
];

/** Runs the agent with these of its commands. */
export function runAgent(commands: readonly ((program: Command) => void)[]): void {
  const program = new Command('lockstep-agent')
    .description("Keep this machine's AI coding agents inside the sandbox that its organisation chose.")
    .version(VERSION)
    .option('--root <dir>', 'read settings, accounts, homes and state under this folder')
    .enablePositionalOptions()
    .hook('preAction', (_, command) => prepare(command));
  for (const add of commands) add(program);
  void runProgram(program);
}

function prepare(command: Command): void {
  const root = Root.of(command);
  const name = (command.parent?.parent ? command.parent : command).name();
  if (!FIT_FOR_SANDBOXES.includes(name) && isInsideSandbox(root)) throw needsOwnTerminal(name);
  noteCaller(root);
}
