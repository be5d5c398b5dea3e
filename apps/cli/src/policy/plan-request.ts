// What `plan` and `publish` share: they take the same arguments, send the same request and are refused alike.
import { lineageOf } from '@lockstep/policy';
import { ApiError, type PublishRequest } from '@lockstep/protocol';
import type { Problem } from '@lockstep/model';
import { CommandError, count, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { readPolicyFiles } from '../policy-files/read.js';
import { formatProblems } from '../policy-files/problems.js';

export const BASE_HELP =
  'the revision that you started from; if someone has published since, nothing changes';

interface Base {
  name: string | undefined;
  revision: number;
}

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
    .option('--base <[name=]revision>', `${BASE_HELP} (0 for a new policy); repeat for more`, addBase)
    .option('--prune', 'delete every published policy that is not among these')
    .option('--strict', 'refuse on a warning too');
}

function addBase(text: string, earlier: Base[] = []): Base[] {
  const [, name, revision = ''] = /^(?:(.+)=)?(.*)$/s.exec(text) ?? [];
  return [...earlier, { name, revision: wholeNumber(0)(revision) }];
}

export function requestFor(paths: string[], flags: RequestFlags): PublishRequest {
  const { base: bases = [], prune = false, strict = false } = flags;
  const { sources, problems } = readPolicyFiles(paths, flags.name);
  if (problems.some(({ severity }) => severity === 'error')) throw refusal(problems);
  const policies: PublishRequest['policies'] = sources.map((source) => ({ ...source }));
  const names = bases.some(({ name }) => name !== undefined)
    ? sources.map((each) => lineageOf(each).name)
    : [];
  for (const { name, revision } of bases) {
    if (name === undefined && sources.length > 1)
      throw usageError('With several policies, write each base as --base NAME=REVISION.');
    const policy = policies[name === undefined ? 0 : names.indexOf(name)];
    if (!policy) throw usageError(`--base names "${name}", which is not among the policies given.`);
    if (policy.base !== undefined) throw usageError(`${policy.file} is given two bases.`);
    policy.base = revision;
  }
  return { policies, prune, strict };
}

/** Shows the server's problems with a policy as `check` would. */
export function explainRefusal(error: unknown): never {
  throw error instanceof ApiError && error.details.problems ? refusal(error.details.problems) : error;
}

function refusal(problems: Problem[]): CommandError {
  const kind = problems.some(({ severity }) => severity === 'error') ? 'error' : 'warning';
  const causes = problems.filter(({ severity }) => severity === kind);
  const [first] = causes;
  const where = first
    ? ` The first is at ${first.file}:${first.line}${first.path && `, ${first.path}`}: ${first.message}`
    : '';
  const why = count(causes.length, kind) + (kind === 'warning' ? ', with --strict' : '');
  return new CommandError('invalid-policy', `Nothing was published: ${why}.`, {
    text: formatProblems(problems),
    json: { problems },
    jsonDetail: where,
  });
}
