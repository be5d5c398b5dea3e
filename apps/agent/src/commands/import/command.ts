// Declares `import`, which is a sync whose reply comes from a file.
import { answer } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../../host/root.js';
import { describeSync } from '../sync.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('install the policy in a file from "lockstep devices export", with the checks of a sync')
    .argument('<file>', 'the exported lease')
    .action(async (path: string, _: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('import');
      // Loaded late, since reading a saved file brings the code that detects its encoding.
      const { importLease } = await import('./import.js');
      const result = await importLease(root, path);
      answer(command, result, () => describeSync(result));
    });
}
