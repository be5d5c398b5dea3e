import {
  ACTIVITY_KINDS,
  ACTIVITY_OUTCOMES,
  ACTIVITY_TARGET,
  type ActivityKind,
  type ActivityOutcome,
} from '@lockstep/model';
import { activityRoutes, LARGEST_ACTIVITY_PAGE, type Client, type RequestOf } from '@lockstep/protocol';
import { answer, plain, usageError, wantsJson } from '@lockstep/terminal';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { durationSeconds, wholeNumber } from '../arguments.js';
import { findDevice, fleetFilterOf, withFleetOptions, type FleetFlags } from '../selection/devices.js';
import { warnOfFilter } from '../selection/label-slips.js';
import { MORE, readPages } from '../selection/pages.js';
import { readTime } from '../selection/period.js';
import { connect } from '../session/connect.js';
import { exportActivity, withExportOptions, type ExportFlags } from './export.js';
import { activityCsv, activityPage, cutShortText, peopleCsv, peopleTable } from './views.js';

/** A table is for a person. JSON and CSV have every row. */
const TABLE_ROWS = 100;

interface FilterFlags extends FleetFlags {
  since?: string;
  device?: string;
  outcome?: ActivityOutcome;
  kind?: ActivityKind;
  search?: string;
  new?: true;
  dismissed?: true;
}

interface ListFlags extends FilterFlags {
  limit?: number;
  format?: 'text' | 'csv';
}

export function addActivityCommands(program: Command): void {
  const activity = program
    .command('activity')
    .description("the hosts that the fleet's coding agents were refused, or would have been");
  withListOptions(activity.command('list'))
    .description('list them, those of most people first')
    .option('--search <text>', 'only those with this text in their host or port')
    .option('--new', 'only those that no device had before the period')
    .option('--dismissed', 'only those that were dismissed')
    .action(list);
  withListOptions(activity.command('show'))
    .description('list who asked for one, and on which device')
    .argument(...TARGET)
    .action(show);
  activity
    .command('dismiss')
    .description('keep one out of suggestions and of what is newly blocked; no policy changes')
    .argument(...TARGET)
    .option('--undo', 'bring it back')
    .action(dismiss);
  withExportOptions(withFilters(activity.command('export'), 'all that is kept'))
    .description("write each account's daily totals as JSON Lines, for a SIEM")
    .action(async (flags: FilterFlags & ExportFlags, command: Command) => {
      const client = connect();
      await exportActivity(client, await filterOf(client, flags), flags, command);
    });
}

function withFilters(command: Command, period: string): Command {
  const since = `such as 30d or 2026-03-01; it starts with that whole UTC day (default: ${period})`;
  return withFleetOptions(command.option('--since <time>', since, readSince))
    .option('--device <device>', 'only one device: its id, the start of its id, or its hostname')
    .addOption(new Option('--outcome <outcome>', 'only those with this outcome').choices(ACTIVITY_OUTCOMES))
    .addOption(new Option('--kind <kind>', 'only those of this kind').choices(ACTIVITY_KINDS));
}

function withListOptions(command: Command): Command {
  return withFilters(command, '7d')
    .option(
      '--limit <n>',
      `list at most this many (default: ${TABLE_ROWS} in a table, else all)`,
      wholeNumber(1),
    )
    .addOption(new Option('--format <format>', 'default: text').choices(['text', 'csv']));
}

function readSince(text: string): string {
  if (/^\d{4}-/.test(text)) return readTime(text);
  return new Date(Math.max(Date.now() - 1000 * durationSeconds(text), 0)).toISOString();
}

const TARGET = [
  '<target>',
  'HOST:PORT, as the list gives it; a HOST alone means port 443',
  readTarget,
] as const;

function readTarget(text: string): string {
  const target = (/:\d+$/.test(text) ? text : `${text}:443`).toLowerCase();
  if (ACTIVITY_TARGET.test(target)) return target;
  throw new InvalidArgumentError('Give a host and a port, such as api.example.com:443.');
}

async function filterOf(
  client: Client,
  flags: FilterFlags,
): Promise<RequestOf<typeof activityRoutes.trend>['query']> {
  const { since, outcome, kind, search: q } = flags;
  const device = flags.device === undefined ? undefined : await findDevice(client, flags.device);
  await warnOfFilter(client, flags.label);
  const [onlyNew, dismissed] = [flags.new && 'true', flags.dismissed && 'true'];
  return { ...fleetFilterOf(flags), since, device, outcome, kind, q, onlyNew, dismissed };
}

function layoutOf({ format, limit }: ListFlags, command: Command): { isTable: boolean; limit?: number } {
  if (wantsJson(command) && format) throw usageError('--json prints JSON alone. Leave it out, or --format.');
  const isTable = !wantsJson(command) && format !== 'csv';
  return { isTable, limit: limit ?? (isTable ? TABLE_ROWS : undefined) };
}

async function list(flags: ListFlags, command: Command): Promise<void> {
  const { isTable, limit } = layoutOf(flags, command);
  const client = connect();
  const filter = await filterOf(client, flags);
  const page = await readPages(
    (paging) => client.call(activityRoutes.list, { query: { ...filter, ...paging } }),
    limit,
    LARGEST_ACTIVITY_PAGE,
  );
  // JSON and CSV are bare lists, which alone would read as the whole truth.
  const warning = cutShortText(page.cutShort);
  if (warning && !isTable) process.stderr.write(`warning: ${warning}\n`);
  const rows = page.items.map(({ dismissed: _dismissed, ...row }) => row);
  answer(command, rows, () => (isTable ? activityPage(page) : activityCsv(page.items)));
}

async function show(target: string, flags: ListFlags, command: Command): Promise<void> {
  const { isTable, limit } = layoutOf(flags, command);
  const client = connect();
  const filter = { ...(await filterOf(client, flags)), target };
  const { items, next } = await readPages(
    (paging) => client.call(activityRoutes.people, { query: { ...filter, ...paging } }),
    limit,
  );
  if (items.length === 0) await warnOfOtherPorts(client, target);
  answer(command, items, () => {
    if (!isTable) return peopleCsv(items);
    if (items.length === 0)
      return `No device reported ${target} in that time. For the hosts and their ports: lockstep activity list --since 30d`;
    return [peopleTable(items), ...(next === null ? [] : [MORE])].join('\n\n');
  });
}

async function dismiss(target: string, { undo }: { undo?: true }, command: Command): Promise<void> {
  const client = connect();
  const result = await client.call(activityRoutes.dismiss, { body: { target, dismissed: !undo } });
  await warnOfOtherPorts(client, target);
  answer(command, result, () =>
    undo
      ? `${target} is no longer dismissed.`
      : `Dismissed ${target}: it is left out of suggestions and of what is newly blocked. To bring it back, add --undo.`,
  );
}

/** A host alone means port 443, which may not be the one that people used. */
async function warnOfOtherPorts(client: Client, target: string): Promise<void> {
  const host = target.replace(/\d+$/, '');
  const query = { q: host, since: new Date(0).toISOString(), limit: TABLE_ROWS };
  const { items } = await client.call(activityRoutes.list, { query });
  const seen = new Set(items.map((row) => row.target).filter((each) => each.startsWith(host)));
  if (seen.size > 0 && !seen.has(target))
    process.stderr.write(
      `warning: That host was reported only as ${plain([...seen].join(', '))}. Give its port too.\n`,
    );
}
