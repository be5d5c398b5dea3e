// What `plan` and `publish` share: they take the same arguments and send the same request.
import { lineageOf, selectorOf } from '@lockstep/policy';
import type { PublishRequest } from '@lockstep/protocol';
import type { Command } from 'commander';
import { readPolicyFiles } from '../policy-files/read.js';
import type { Selector } from '../selection/label-slips.js';
import { baseOption, sortBases, type Base } from './bases.js';
import { refusal } from './refusal.js';

export interface RequestFlags {
  name?: string;
  base?: Base[];
  prune?: boolean;
  strict?: boolean;
}

export function withRequestArguments(command: Command): Command {
  return command
    .argument('<path...>', 'policy files, or folders of them')
    .option('--name <name>', 'the name for a bare managed-settings file')
    .addOption(baseOption())
    .option('--prune', 'delete every published policy that is not among these')
    .option('--strict', 'refuse on a warning too');
}

export function requestFor(paths: string[], flags: RequestFlags): PublishRequest {
  const { base = [], prune = false, strict = false } = flags;
  const { sources, problems } = readPolicyFiles(paths, flags.name);
  if (problems.some(({ severity }) => severity === 'error')) throw refusal(problems);
  const { own, bases } = sortBases(base, base.length > 0 ? sources.map((each) => lineageOf(each).name) : []);
  return {
    policies: sources.map((source, index) => ({ ...source, base: own[index] })),
    prune,
    strict,
    bases,
  };
}

export function selectorsOf({ policies }: PublishRequest): Selector[] {
  return policies.map((policy) => ({ file: policy.file, match: selectorOf(policy) }));
}
