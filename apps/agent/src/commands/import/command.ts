import { readSavedJson } from '@lockstep/disk';
import { leaseFileSchema, MAX_AGENT_REPLY_BYTES } from '@lockstep/protocol';
import { answer, CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../../host/root.js';
import { describeSync } from '../sync.js';
import { importLease } from './import.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('install the policy in a file from "lockstep devices export", with the checks of a sync')
    .argument('<file>', 'the exported lease')
    .action(async (path: string, _: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('import');
      const file = await readSavedJson(path, leaseFileSchema, MAX_AGENT_REPLY_BYTES);
      if (!file.ok) {
        throw new CommandError(
          file.code,
          `Cannot import ${path}: ${file.reason}. "lockstep devices export" makes the file. Nothing installed was changed.`,
        );
      }
      const result = await importLease(root, file.value);
      answer(command, result, () => describeSync(result));
    });
}
