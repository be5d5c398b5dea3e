import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';
import { noteCaller } from './callers.js';
import { Root } from './root.js';

/** Runs the agent with these of its commands. */
export function runAgent(commands: readonly ((program: Command) => void)[]): void {
  const program = new Command('lockstep-agent')
    .description("Keep this machine's AI coding agents inside the sandbox that its organisation chose.")
    .version(VERSION)
    .option('--root <dir>', 'read settings, accounts, homes and state under this folder')
    .enablePositionalOptions()
    .hook('preAction', (_, command) => noteCaller(Root.of(command)));
  for (const add of commands) add(program);
  void runProgram(program);
}
