import { rolloutRoutes, type Client } from '@lockstep/protocol';
import { everyPage } from '@lockstep/reporting';
import { answer, CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { answerWaiting } from '../changes/answer.js';
import { connect } from '../session/connect.js';
import { rolloutPage, rolloutsTable } from './views.js';

const ON_ONE = {
  show: 'show a rollout, and how the devices that it moved are faring',
  pause: 'move no more devices; those that moved keep the new revision',
  resume: 'go on, with a new soak; after a halt, the failures so far no longer count',
  abort: 'end it; the devices that moved go back to the revision in force',
} as const;

export function addRolloutCommands(program: Command): void {
  const rollout = program
    .command('rollout')
    .description('follow and steer revisions published with --stages');
  rollout
    .command('list')
    .description('list rollouts, newest first')
    .option('--policy <name>', 'only those that revise this policy')
    .action(async ({ policy }: { policy?: string }, command: Command) => {
      const client = connect();
      const rollouts = await everyPage((paging) =>
        client.call(rolloutRoutes.list, { query: { ...paging, policy } }),
      );
      answer(command, rollouts, () => rolloutsTable(rollouts));
    });
  for (const action of Object.keys(ON_ONE) as (keyof typeof ON_ONE)[]) {
    rollout
      .command(action)
      .description(ON_ONE[action])
      .argument('<rollout>', "its number, or a policy's name for that policy's latest")
      .action(async (named: string, _: unknown, command: Command) => {
        const client = connect();
        const outcome = await client.submit(rolloutRoutes[action], {
          params: { id: await idOf(client, named) },
        });
        if (!outcome.shipped) return answerWaiting(command, outcome);
        answer(command, outcome.result, () => rolloutPage(outcome.result));
      });
  }
}

async function idOf(client: Client, named: string): Promise<string> {
  if (/^\d+$/.test(named)) return named;
  const [latest] = (await client.call(rolloutRoutes.list, { query: { policy: named, limit: 1 } })).items;
  if (!latest) throw new CommandError('not-found', `No policy called "${named}" has had a rollout.`);
  return String(latest.id);
}
