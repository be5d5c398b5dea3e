import type { Command } from 'commander';
import { Root } from '../host/root.js';
import { exitWith } from './run/refusal.js';

/** Only the launcher calls it. */
export function addLaunchCommand(program: Command): void {
  program
    .command('launch', { hidden: true })
    .argument('<words...>', 'one command line from the client; or "hook" and the name of one of our own')
    .action(async ([line = '', hook]: string[], _: unknown, command: Command) => {
      const root = Root.of(command);
      if (hook !== undefined)
        return exitWith((await import('./extension/own-hooks.js')).runOwnHook(root, hook));
      return exitWith((await import('./extension/launch.js')).launch(root, line));
    });
}
