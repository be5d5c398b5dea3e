// The work of a launch that needs the policy's code or srt. The helper does it if it can, and the launch itself if not.
// So each step takes and gives plain data, reads the disk afresh, and can be cut short and done again. Of its process
// it may use only the working folder, which is the launch's, and what `helper/address.ts` makes sure is the same.
import { buildSandbox } from '@lockstep/runtime';
import { planExtension } from '../extension/launch.js';
import { judgeFetch, judgeHook } from '../extension/objections.js';
import { planRun } from '../run/plan.js';
import '../run/jitless.js';

export const STEPS = { planRun, planExtension, buildSandbox, judgeHook, judgeFetch };

export type Step = keyof typeof STEPS;
export type InputOf<Name extends Step> = Parameters<(typeof STEPS)[Name]>[0];
export type OutputOf<Name extends Step> = Awaited<ReturnType<(typeof STEPS)[Name]>>;

export function doStep<Name extends Step>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  return (STEPS[name] as (input: InputOf<Name>) => Promise<OutputOf<Name>>)(input);
}
