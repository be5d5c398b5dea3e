// Why a change of policies was refused, in the words of `policy check`.
import type { Problem } from '@lockstep/model';
import { ApiError } from '@lockstep/protocol';
import { CommandError, count, usageError } from '@lockstep/terminal';
import { formatConflicts } from '../changes/diff-view.js';
import { formatProblems } from '../policy-files/problems.js';

/** Shows the server's problems with a policy as `check` would, and a conflict with its diff. */
export function explainRefusal(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  const { problems, conflicts, field } = error.details;
  if (problems) throw refusal(problems);
  if (conflicts)
    throw new CommandError(error.code, error.message, {
      text: formatConflicts(conflicts),
      json: { conflicts },
    });
  throw field?.name === 'bases' ? usageError(`--base is wrong. ${field.sentence}`) : error;
}

export function refusal(problems: Problem[]): CommandError {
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
