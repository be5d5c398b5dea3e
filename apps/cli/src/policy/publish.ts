import { ApiError, policyRoutes, type Publication } from '@lockstep/protocol';
import type { Problem } from '@lockstep/settings';
import { answer, CommandError, count, table, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { digestCell } from '../cells.js';
import { connect } from '../session/connect.js';
import { readPolicyFiles } from './files.js';
import { formatProblems } from './problems.js';

const BASE_HELP = 'the revision that you started from; if someone has published since, nothing changes';

export function addPublishCommands(policy: Command): void {
  policy
    .command('publish')
    .description('check, sign and publish policies, all or none')
    .argument('<path...>', 'policy files, or folders of them')
    .option('--name <name>', 'the name for a bare managed-settings file')
    .option('--base <revision>', `${BASE_HELP} (0 for a new policy)`, wholeNumber(0))
    .action(publish);
  policy
    .command('rollback')
    .description("publish an old revision's source again, against today's parent")
    .argument('<name>')
    .argument('<revision>', 'the revision to restore', wholeNumber(1))
    .option('--base <revision>', BASE_HELP, wholeNumber(1))
    .action((name: string, revision: number, { base }: { base?: number }, command: Command) =>
      report(command, connect().call(policyRoutes.rollback, { params: { name }, body: { revision, base } })),
    );
}

async function publish(
  paths: string[],
  flags: { name?: string; base?: number },
  command: Command,
): Promise<void> {
  const { sources, problems } = readPolicyFiles(paths, flags.name);
  if (problems.some(({ severity }) => severity === 'error')) throw refusal(problems);
  if (flags.base !== undefined && sources.length > 1) throw usageError('--base goes with one policy file.');
  const policies = sources.map((source) => ({ ...source, base: flags.base }));
  await report(command, connect().call(policyRoutes.publish, { body: { policies } }));
}

async function report(command: Command, call: Promise<Publication>): Promise<void> {
  const publication = await call.catch((error: unknown) => {
    throw error instanceof ApiError && error.details.problems ? refusal(error.details.problems) : error;
  });
  const { policies, problems } = publication;
  const rows = policies.map(({ name, revision, digest, outcome }) => [
    name,
    revision,
    digestCell(digest),
    { state: outcome },
  ]);
  answer(command, publication, () =>
    [
      ...(problems.length > 0 ? [formatProblems(problems), ''] : []),
      table(['policy', 'revision', 'digest', 'outcome'], rows),
    ].join('\n'),
  );
}

function refusal(problems: Problem[]): CommandError {
  const errors = problems.filter(({ severity }) => severity === 'error');
  const [first] = errors;
  const where = first
    ? ` The first is at ${first.file}:${first.line}${first.path && `, ${first.path}`}: ${first.message}`
    : '';
  return new CommandError('invalid-policy', `Nothing was published: ${count(errors.length, 'error')}.`, {
    text: formatProblems(problems),
    json: { problems },
    jsonDetail: where,
  });
}
