import { ApiProblem } from '../api-problem.js';

/** Turns a call away before anything of it is done. The wait is drawn from a span, so that callers return apart. */
export function overloaded(what: string, leastSeconds: number): ApiProblem {
  const problem = new ApiProblem('unavailable', `This server has too many ${what}. Try again shortly.`);
  problem.retryAfterSeconds = Math.round(leastSeconds * (1 + Math.random()));
  return problem;
}
