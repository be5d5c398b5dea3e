import { answer, EXIT_REFUSED } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../machine/root.js';
import { statusPage, type PageOptions } from './page.js';
import { status } from './status.js';

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show the verdict, the four locks and local overrides; exits 0 only when compliant')
    .option('--all', 'list every finding, not only those that defeat a lock')
    .option('--settings', 'say for each sandbox setting whether a local change would take effect')
    .action(async (options: PageOptions, command: Command) => {
      const result = await status(Root.of(command));
      answer(command, result, () => statusPage(result, options));
      if (result.verdict !== 'compliant') process.exitCode = EXIT_REFUSED;
    });
}
