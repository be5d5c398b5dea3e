import { planRoutes, type Plan } from '@lockstep/protocol';
import { answer, plain } from '@lockstep/terminal';
import type { Command } from 'commander';
import { quote } from 'shell-quote';
import { connect } from '../session/connect.js';
import { explainRefusal, requestFor, withRequestArguments, type RequestFlags } from './plan-request.js';
import { planPage } from '../changes/plan-view.js';

/** A plan reads every device. */
const TIMEOUT_MS = 300_000;

export function addPlanCommand(policy: Command): void {
  withRequestArguments(policy.command('plan'))
    .description('show what publishing would do to policies, devices and people; stores nothing')
    .action(async (paths: string[], flags: RequestFlags, command: Command) => {
      const body = requestFor(paths, flags);
      const plan = await connect()
        .call(planRoutes.plan, { body }, { timeoutMs: TIMEOUT_MS })
        .catch(explainRefusal);
      answer(command, plan, () => `${planPage(plan)}\n\n${nextStep(plan, paths, flags)}`);
    });
}

function nextStep(
  { policies, removed }: Plan,
  paths: string[],
  { name, prune, strict }: RequestFlags,
): string {
  if (removed.length === 0 && policies.every(({ outcome }) => outcome === 'unchanged'))
    return 'Publishing would change nothing.';
  const words = [
    quote(paths),
    ...(name === undefined ? [] : ['--name', quote([name])]),
    ...(prune ? ['--prune'] : []),
    ...(strict ? ['--strict'] : []),
    ...policies
      .filter(({ outcome }) => outcome !== 'inherited')
      .map((policy) => `--base ${quote([policy.name])}=${policy.base}`),
  ];
  return `Nothing was stored. To publish it:\n  ${plain(`lockstep policy publish ${words.join(' ')}`)}`;
}
