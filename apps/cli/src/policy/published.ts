// The commands that look at, or delete, what the server has.
import { commitText, policyRoutes, type RevisionSummary } from '@lockstep/protocol';
import { digestCell, labelsCell, timeCell } from '@lockstep/reporting';
import { claudeCodeSettings } from '@lockstep/settings';
import { answer, jsonText, plain, plainLines, table, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { answerChange } from '../changes/answer.js';
import { connect } from '../session/connect.js';
import { baseOption, sortBases, type Base } from './bases.js';
import { explainRefusal } from './refusal.js';

export function addPublishedCommands(policy: Command): void {
  policy.command('list').description('list published policies').action(list);
  policy
    .command('show')
    .description('show a published policy and the settings that devices install')
    .argument('<name>')
    .option('--revision <n>', 'an earlier revision', wholeNumber(1))
    .option('--source', 'print only the file as it was published')
    .action(show);
  policy.command('history').description("list a policy's revisions").argument('<name>').action(history);
  policy
    .command('delete')
    .description('delete a policy that has no children; its history stays')
    .argument('<name>')
    .addOption(baseOption())
    .action(remove);
}

async function list(_: unknown, command: Command): Promise<void> {
  const policies = await connect().call(policyRoutes.list, {});
  const rows = policies.map((each) => [
    each.name,
    each.revision,
    digestCell(each.digest),
    each.extends ?? '-',
    labelsCell(each.match, 'every device'),
    each.priority,
    each.devices,
  ]);
  answer(command, policies, () =>
    rows.length > 0
      ? table(['policy', 'revision', 'digest', 'extends', 'match', 'priority', 'devices'], rows)
      : 'No policies. Publish one: lockstep policy publish FILE',
  );
}

async function show(
  name: string,
  flags: { revision?: number; source?: boolean },
  command: Command,
): Promise<void> {
  const shown = await connect().call(policyRoutes.show, {
    params: { name },
    query: { revision: flags.revision },
  });
  const { content, source } = shown;
  answer(command, shown, () => {
    // Redirected to a file, the source must come back as it went in.
    if (flags.source)
      return (process.stdout.isTTY ? plainLines(source.text) : source.text).replace(/\n$/, '');
    const facts = table(null, [
      ['Policy', shown.name],
      ['Revision', `${shown.revision}, ${causeOf(shown)} by ${shown.author} at ${timeCell(shown.createdAt)}`],
      ['Digest', shown.digest],
      ...(shown.commit ? [['Commit', commitText(shown.commit, 'full')]] : []),
      ['Extends', content.extends ?? '-'],
      ['Match', `${labelsCell(content.match, 'every device')}, priority ${content.priority}`],
      ['Hardening', content.hardening],
      ...(content.learn
        ? [['Learning', 'unlisted hosts are let through and recorded; the domain lock is off']]
        : []),
      ...(content.localPorts ? [['Local ports', content.localPorts.join(', ')]] : []),
      ...(content.gitLogins ? [['Git logins', content.gitLogins.join(', ')]] : []),
    ]);
    return `${facts}\n\n${jsonText(claudeCodeSettings(content))}`;
  });
}

async function history(name: string, _: unknown, command: Command): Promise<void> {
  const revisions = await connect().call(policyRoutes.history, { params: { name } });
  answer(command, revisions, () =>
    table(
      ['revision', 'digest', 'when', 'author', 'cause', 'proved on', 'commit'],
      revisions.map((each) => [
        each.revision,
        digestCell(each.digest),
        timeCell(each.createdAt),
        each.author,
        causeOf(each) + (each.rollout ? `, in rollout ${each.rollout.id} (${each.rollout.state})` : ''),
        proofsCell(each),
        each.commit ? commitText(each.commit, 'short') : '-',
      ]),
    ),
  );
}

function causeOf({ cause, restored }: RevisionSummary): string {
  return {
    publish: 'published',
    monitor: 'published to monitor',
    parent: 'parent changed',
    rollback: `rolled back to ${restored}`,
  }[cause];
}

async function remove(name: string, flags: { base?: Base[] }, command: Command): Promise<void> {
  const { own, bases } = sortBases(flags.base ?? [], [name]);
  if (bases) throw usageError(`--base can name only "${name}".`);
  const deleted = await connect()
    .submit(policyRoutes.delete, { params: { name }, query: { base: own[0] } })
    .catch(explainRefusal);
  answerChange(command, deleted, () =>
    plain(`Deleted ${name}. Its devices move to the next policy that matches them, or keep it if none does.`),
  );
}

function proofsCell({ proofs = [] }: RevisionSummary): string {
  return [...new Set(proofs.map(({ runtime }) => runtime))].join(', ') || '-';
}
