import type { Command } from 'commander';
import { Root } from '../../host/root.js';
import { exitWith } from './notices.js';

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .description("run a command in the sandbox, under this machine's policy")
    .usage('[options] -- COMMAND...')
    .argument('<command...>', 'the program and its arguments; no shell reads them')
    .passThroughOptions()
    .action(async (words: string[], _: unknown, command: Command) => {
      const root = Root.of(command);
      const { run } = await import('./run.js');
      await exitWith(run(root, words));
    });
}
