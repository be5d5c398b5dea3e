import { serverRoutes } from '@lockstep/protocol';
import { answer, table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { timeCell } from '../cells.js';
import { everyPage } from '../pages.js';
import { connect } from '../session/connect.js';

export function addAuditCommands(program: Command): void {
  program
    .command('audit')
    .description('read the record of changes')
    .command('list')
    .description('list every audit event, oldest first; --json has the details')
    .action(async (_: unknown, command: Command) => {
      const client = connect();
      const events = await everyPage((query) => client.call(serverRoutes.audit, { query }));
      answer(command, events, () =>
        table(
          ['when', 'actor', 'action', 'subject'],
          events.map(({ at, actor, action, subject }) => [timeCell(at), actor, action, subject]),
        ),
      );
    });
}
