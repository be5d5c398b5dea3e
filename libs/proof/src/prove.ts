// The planner, a runner and the judge, put together.
import type { Platform } from '@lockstep/model';
import { makeBundle } from './bundle/bundle.js';
import { showPolicy } from './bundle/scrub.js';
import { judgeMatrix, pendingJudgement } from './evidence/judge-matrix.js';
import type { Matrix, RuntimeName } from './matrix/matrix.js';
import { planMatrix } from './matrix/plan-matrix.js';
import { recordMatrix, type Policies, type RecordOptions } from './running/record.js';
import type { Runner } from './running/runner.js';

export type Bundle = ReturnType<typeof makeBundle>;

export function planProof(
  { before, after }: Policies,
  runtime: RuntimeName,
  platform: Platform,
  extent: Matrix['extent'] = 'full',
  onHost?: true,
): Matrix {
  return planMatrix({
    before: before && showPolicy(before),
    after: showPolicy(after),
    runtime,
    platform,
    extent,
    ...(onHost && { onHost }),
  });
}

/** Every row pending, and no verdict. */
export function planBundle(matrix: Matrix): Bundle {
  return makeBundle(matrix, pendingJudgement(matrix), null);
}

/** Rejects only when `signal` ends it. A runtime that fails gives an insufficient proof. */
export async function prove(
  policies: Policies,
  runner: Runner,
  options: RecordOptions & { extent?: Matrix['extent'] } = {},
): Promise<Bundle> {
  const matrix = planProof(policies, runner.runtime.name, runner.platform, options.extent, runner.onHost);
  const run = await recordMatrix(matrix, policies, runner, options);
  return makeBundle(matrix, judgeMatrix(matrix, run.subject, run.recordings), run);
}
