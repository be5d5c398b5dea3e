// `policy diff` and `policy schema`, which need no server.
import { diffPolicies, policyJsonSchema } from '@lockstep/policy';
import { answer, jsonText } from '@lockstep/terminal';
import type { Command } from 'commander';
import { formatDiff } from '../changes/diff-view.js';
import { contentOf } from '../policy-files/compile.js';

export function addDiffCommand(policy: Command): void {
  policy
    .command('diff')
    .description('say whether a change tightens or widens a policy, and how; needs no server')
    .argument('<before>', 'the policy file as it was')
    .argument('<after>', 'the policy file as it would be')
    .action((before: string, after: string, _options: unknown, command: Command) => {
      const diff = diffPolicies(
        contentOf(before, undefined, 'compared'),
        contentOf(after, undefined, 'compared'),
      );
      answer(command, diff, () => formatDiff(diff));
    });
}

export function addSchemaCommand(policy: Command): void {
  policy
    .command('schema')
    .description('print the JSON Schema of a policy file, for editors')
    .action(() => void process.stdout.write(`${jsonText(policyJsonSchema())}\n`));
}
