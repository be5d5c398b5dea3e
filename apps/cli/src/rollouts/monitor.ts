import {
  monitorRoutes,
  unlistedText,
  type Monitor,
  type MonitorResult,
  type Traffic,
} from '@lockstep/protocol';
import { digestCell, policyCell, timeCell } from '@lockstep/reporting';
import { answer, count, plain, table, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { extensionsSection, stoppedSettingsSection, trafficSections } from '../changes/plan-view.js';
import { connect } from '../session/connect.js';

/** The result reads a report of every device. */
export const TIMEOUT_MS = 300_000;

export function addMonitorCommand(policy: Command): void {
  withLimit(policy.command('monitor'))
    .description(
      "show which of people's hosts, settings and extensions a revision published with --monitor would stop or confine",
    )
    .argument('[name]', 'left out: list the monitored revisions')
    .option('--end', 'stop monitoring it')
    .action(async (name: string | undefined, flags: { end?: boolean; limit?: number }, command: Command) => {
      if (name === undefined) {
        if (flags.end) throw usageError('Name the policy to stop monitoring.');
        const monitors = await connect().call(monitorRoutes.list, {});
        answer(command, monitors, () => monitorsTable(monitors));
      } else if (flags.end) {
        const result = await connect().call(monitorRoutes.end, { params: { name }, query: {} });
        answer(command, result, () =>
          plain(`No longer monitoring ${result.ended.map(policyCell).join(', ')}.`),
        );
      } else {
        const result = await monitorResult(name, flags.limit);
        const request = { params: { name }, query: { limit: flags.limit } };
        const traffic = await connect().call(monitorRoutes.traffic, request, { timeoutMs: TIMEOUT_MS });
        answer(command, { ...result, traffic }, () => resultPage(result, traffic));
      }
    });
}

export function withLimit(command: Command): Command {
  return command.option(
    '--limit <n>',
    'how many hosts, settings and extensions to list, up to 1000 (default: 100)',
    wholeNumber(1),
  );
}

export function monitorResult(name: string, limit: number | undefined): Promise<MonitorResult> {
  return connect().call(
    monitorRoutes.show,
    { params: { name }, query: { limit } },
    { timeoutMs: TIMEOUT_MS },
  );
}

/** What the result rests on, a sentence to a line. */
export function coverage({ devices, needNewerAgent, extensions }: MonitorResult): string[] {
  const { total, reported, incomplete } = devices;
  return [
    `${reported.toLocaleString('en-US')} of ${count(total, 'device')} reported on it.`,
    ...(needNewerAgent > 0 ? [`${count(needNewerAgent, 'device')} cannot, without a newer agent.`] : []),
    ...(incomplete > 0 ? [`On ${count(incomplete, 'device')}, some settings could not be compared.`] : []),
    ...(extensions.unlisted > 0 ? [unlistedText(extensions)] : []),
    'Devices compare settings, not traffic: an entry may be unused, and what needs no entry today is not among them.',
  ];
}

function monitorsTable(monitors: Monitor[]): string {
  if (monitors.length === 0)
    return 'Nothing is monitored. Start with: lockstep policy publish FILE --monitor';
  return table(
    ['policy', 'revision', 'digest', 'since', 'author'],
    monitors.map(({ name, revision, digest, startedAt, author, deletion }) => [
      name,
      deletion ? `${revision} (its deletion)` : revision,
      digestCell(digest),
      timeCell(startedAt),
      author,
    ]),
  );
}

function resultPage(result: MonitorResult, traffic: Traffic): string {
  const { name, devices, stopped, extensions, deletion } = result;
  const since = timeCell(result.startedAt);
  const heading = deletion
    ? `${policyCell(result)} is in force, and its deletion is monitored since ${since}. Its devices compare with the policy that they would get; those with none would keep it.`
    : `${policyCell(result)} is monitored, not installed, since ${since}.`;
  const nothing =
    devices.reported > 0
      ? 'The settings compared would keep working, which says nothing of the hosts that people use.'
      : 'Nothing is known of their settings yet.';
  return [
    [plain(heading), ...coverage(result)].join('\n'),
    stopped.total > 0 ? stoppedSettingsSection(stopped) : nothing,
    ...(extensions.total > 0 ? [extensionsSection(extensions)] : []),
    ...trafficSections(traffic),
    table(null, [
      ...(stopped.total + traffic.blocked.total + traffic.learning.total > 0
        ? [['Draft entries', `lockstep policy suggest ${name}`]]
        : []),
      deletion
        ? ['Delete it', `lockstep policy delete ${name}`]
        : ['Put it in force', 'lockstep policy publish FILE'],
      ['Stop monitoring', `lockstep policy monitor ${name} --end`],
    ]),
  ].join('\n\n');
}
