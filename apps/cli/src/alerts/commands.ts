import { alertRoutes } from '@lockstep/protocol';
import { answer, CommandError, EXIT_REFUSED, plain, state, table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { connect } from '../session/connect.js';

const SET_ONE = 'Start the server with LOCKSTEP_WEBHOOK_URL or LOCKSTEP_SLACK_WEBHOOK_URL.';

export function addAlertCommands(program: Command): void {
  const alerts = program.command('alerts').description('check that alerts reach the webhook and Slack');
  alerts
    .command('status')
    .description('show what each destination has taken, and why one fails')
    .action(status);
  alerts.command('test').description('send a test message to each destination').action(test);
}

async function status(_: unknown, command: Command): Promise<void> {
  const reply = await connect().call(alertRoutes.status, {});
  const { queues, consoleUrl } = reply;
  answer(command, reply, () => {
    const rows = queues.map((each) => [
      each.queue,
      { state: each.state },
      each.pending,
      each.pendingSince ?? '',
      each.deliveredAt ?? '',
    ]);
    const notes = queues.flatMap(({ queue, problem }) => (problem ? [`${queue}: ${plain(problem)}`] : []));
    if (queues.every((each) => each.state === 'off')) notes.push(`No alert is raised. ${SET_ONE}`);
    else if (!consoleUrl) notes.push('Alerts have no link. Start the server with LOCKSTEP_PUBLIC_URL.');
    else notes.push('To send a test message, run: lockstep alerts test');
    return [table(['queue', 'state', 'pending', 'since', 'last delivery'], rows), '', ...notes].join('\n');
  });
  if (queues.some((each) => each.state === 'failed')) process.exitCode = EXIT_REFUSED;
}

async function test(_: unknown, command: Command): Promise<void> {
  const results = await connect().call(alertRoutes.test, {});
  if (results.length === 0) throw new CommandError('not-found', `No destination is set. ${SET_ONE}`);
  answer(command, results, () =>
    results
      .map(({ destination, problem }) =>
        problem ? `${destination}: ${state('failed')}. ${plain(problem)}` : `${destination}: ${state('ok')}`,
      )
      .join('\n'),
  );
  if (results.some(({ problem }) => problem)) process.exitCode = EXIT_REFUSED;
}
