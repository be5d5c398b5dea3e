import { basesFor, planRoutes, type Plan } from '@lockstep/protocol';
import { answer, plain } from '@lockstep/terminal';
import type { Command } from 'commander';
import { quote } from 'shell-quote';
import { warnOfSelectors } from '../selection/label-slips.js';
import { connect } from '../session/connect.js';
import { requestFor, selectorsOf, withRequestArguments, type RequestFlags } from './plan-request.js';
import { explainRefusal } from './refusal.js';
import { planPage } from '../changes/plan-view.js';

/** A plan reads every device. */
const TIMEOUT_MS = 300_000;

export function addPlanCommand(policy: Command): void {
  withRequestArguments(policy.command('plan'))
    .description('show what publishing would do to policies, devices and people; stores nothing')
    .action(async (paths: string[], flags: RequestFlags, command: Command) => {
      const body = requestFor(paths, flags);
      const client = connect();
      await warnOfSelectors(client, selectorsOf(body));
      const plan = await client
        .call(planRoutes.plan, { body }, { timeoutMs: TIMEOUT_MS })
        .catch(explainRefusal);
      answer(command, plan, () => `${planPage(plan)}\n\n${nextStep(plan, paths, flags)}`);
    });
}

function nextStep(
  { policies, removed, conflicts }: Plan,
  paths: string[],
  { name, prune, strict }: RequestFlags,
): string {
  if (removed.length + conflicts.length === 0 && policies.every(({ outcome }) => outcome === 'unchanged'))
    return 'Publishing would change nothing.';
  const bases = new Map([
    ...removed.map((policy) => [policy.name, policy.revision] as const),
    ...policies
      .filter(({ outcome }) => outcome !== 'inherited')
      .map((policy) => [policy.name, policy.base] as const),
    ...basesFor(conflicts),
  ]);
  const words = [
    quote(paths),
    ...(name === undefined ? [] : ['--name', quote([name])]),
    ...(prune ? ['--prune'] : []),
    ...(strict ? ['--strict'] : []),
    ...[...bases].map(([policy, base]) => `--base ${quote([policy])}=${base}`),
  ];
  const cost = conflicts.some(({ kind }) => kind === 'undoes') ? ', and undo the work named above' : '';
  return `Nothing was stored. To publish it${cost}:\n  ${plain(`lockstep policy publish ${words.join(' ')}`)}`;
}
