import { policyJsonSchema } from '@lockstep/policy';
import { jsonText } from '@lockstep/terminal';
import type { Command } from 'commander';

export function addSchemaCommand(policy: Command): void {
  policy
    .command('schema')
    .description('print the JSON Schema of a policy file, for editors')
    .action(() => void process.stdout.write(`${jsonText(policyJsonSchema())}\n`));
}
