import type { Problem } from '@lockstep/model';
import { ApiProblem } from '../../platform/index.js';

export function noSuchPolicy(name: string): ApiProblem {
  return new ApiProblem('not-found', `No policy is called "${name}".`);
}

export function noSuchRevision(name: string, revision: number): ApiProblem {
  return new ApiProblem('not-found', `No policy called "${name}" has a revision ${revision}.`);
}

/** With no error among `problems`, it is `strict` that refuses, over a warning. */
export function invalidPolicy(problems: Problem[]): ApiProblem {
  const gravest = problems.some(({ severity }) => severity === 'error') ? 'error' : 'warning';
  const [first, ...others] = problems.filter(({ severity }) => severity === gravest);
  const cause = first ? ` ${first.file}:${first.line}: ${first.message}` : '';
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return new ApiProblem('invalid-policy', `Nothing was published.${cause}${more}`, problems);
}

/** Zero stands for a policy that does not exist. */
export function staleBase(name: string, base: number, current: number): ApiProblem {
  const expected = base === 0 ? 'was meant to be new' : `was edited from revision ${base}`;
  const actual = current === 0 ? 'it is not published' : `it is now at revision ${current}`;
  return new ApiProblem(
    'stale-base',
    `"${name}" ${expected}, but ${actual}. Nothing was published: look at its history, then try again.`,
  );
}
