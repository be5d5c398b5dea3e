// `activity`: the hosts that the caller's commands, fetches and extensions were refused.
import { ACTIVITY_OUTCOMES, parseDuration, type ActivityRow } from '@lockstep/model';
import { answer, count, table, wantsJson } from '@lockstep/terminal';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { Root } from '../host/root.js';
import { isInsideSandbox } from '../host/sandbox.js';
import { hasIdentity, notEnrolled } from '../state/identity.js';
import { requireBroker, type Question } from './ask-broker.js';

type Filter = Omit<Extract<Question, { name: 'activity' }>, 'name'>;

export interface ActivityList {
  rows: ActivityRow[];
  /** At least this many refusals of the period are in no row. */
  omitted: number;
  /** The first day of the list, in UTC. */
  from: string;
}

export function addActivityCommand(program: Command): void {
  program
    .command('activity')
    .description('list the hosts that your commands, fetches and extensions were refused')
    .addOption(
      new Option('--since <time>', 'how far back, such as 12h or 30d; the list starts with that UTC day')
        .default(7 * 86_400, '7d')
        .argParser(seconds),
    )
    .addOption(new Option('--outcome <outcome>', 'only this outcome').choices(ACTIVITY_OUTCOMES))
    .action(async ({ since, outcome }: Filter, command: Command) => {
      const root = Root.of(command);
      const list = isInsideSandbox(root)
        ? await requireBroker<ActivityList>(root, { name: 'activity', since, outcome })
        : await listActivity(root, { since, outcome });
      answer(command, list.rows, () => page(list));
      if (wantsJson(command) && list.omitted > 0) process.stderr.write(`${cutShortLine(list.omitted)}\n`);
    });
}

function seconds(text: string): number {
  const parsed = parseDuration(text);
  if (parsed === null) throw new InvalidArgumentError('Give a time such as 90s, 30m, 12h or 7d.');
  return parsed;
}

/** The most frequent first. */
export async function listActivity(root: Root, filter: Filter): Promise<ActivityList> {
  if (!hasIdentity(root)) throw notEnrolled();
  const { KEPT_MS, ownActivity } = await import('../activity/history.js');
  const { dayOf, spanOf } = await import('../activity/tally.js');
  const since = new Date(Date.now() - Math.min(filter.since * 1000, KEPT_MS));
  const own = ownActivity(root, since);
  const omitted = own.omitted.reduce((sum, each) => sum + each.count, 0);
  const rows = new Map<string, ActivityRow>();
  for (const each of own.counts) {
    const { kind, target, outcome } = each;
    if (outcome !== (filter.outcome ?? outcome)) continue;
    const known = rows.get(`${kind} ${target} ${outcome}`);
    rows.set(`${kind} ${target} ${outcome}`, {
      kind,
      target,
      outcome,
      count: (known?.count ?? 0) + each.count,
      devices: 1,
      users: 1,
      ...spanOf(known ?? each, each),
      ...(omitted > 0 && { cutShort: true }),
    });
  }
  const sorted = [...rows.values()].sort((a, b) => b.count - a.count || (a.target < b.target ? -1 : 1));
  return { rows: sorted, omitted, from: dayOf(since.toISOString()) };
}

function page({ rows, omitted, from }: ActivityList): string {
  const cutShort = omitted > 0 ? [cutShortLine(omitted)] : [];
  if (rows.length === 0)
    return [`No hosts are on record for your account since ${from}.`, ...cutShort].join('\n');
  const minute = (time: string): string => `${time.slice(0, 16)}Z`;
  const cells = rows.map((row) => [
    row.target,
    row.kind,
    row.outcome,
    row.count,
    minute(row.firstAt),
    minute(row.lastAt),
  ]);
  return [
    table(['target', 'kind', 'outcome', 'count', 'first', 'last'], cells),
    '',
    ...cutShort,
    'To see why, and what to ask for, run: lockstep-agent explain connect HOST:PORT',
  ].join('\n');
}

function cutShortLine(omitted: number): string {
  return `This list is cut short. It leaves out at least ${count(omitted, 'refusal')}: too many hosts were tried, or names that are no hosts.`;
}
