import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';

/** Runs the agent with these of its commands. */
export function runAgent(commands: readonly ((program: Command) => void)[]): void {
  const program = new Command('lockstep-agent')
    .description("Keep this machine's AI coding agents inside the sandbox that its organisation chose.")
    .version(VERSION)
    .option('--root <dir>', 'read settings, accounts, homes and state under this folder')
    .enablePositionalOptions();
  for (const add of commands) add(program);
  void runProgram(program);
}
