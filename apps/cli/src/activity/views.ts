import type {
  ActivityPerson,
  activityRoutes,
  ClientSessions,
  CutShort,
  FleetActivity,
  ResponseOf,
} from '@lockstep/protocol';
import { csvTable, policyCell, timeCell } from '@lockstep/reporting';
import { count, table } from '@lockstep/terminal';
import { MORE } from '../selection/pages.js';

const NEXT_STEPS = [
  'To see who asked for one:       lockstep activity show HOST:PORT',
  'To draft entries for a policy:  lockstep policy suggest NAME',
  'To set one aside:               lockstep activity dismiss HOST:PORT',
].join('\n');

export function activityPage({
  items,
  next,
  from,
  cutShort,
}: ResponseOf<typeof activityRoutes.list>): string {
  const warning = cutShortText(cutShort);
  const hasNotes = items.some((row) => row.cutShort ?? row.dismissed);
  const rows = items.map((row) => [
    ...[row.users, row.devices, row.count].map((amount) => amount.toLocaleString('en-US')),
    row.outcome,
    row.kind,
    timeCell(row.lastAt),
    row.target,
    [row.dismissed && 'dismissed', row.cutShort && 'cut short'].filter(Boolean).join(', '),
  ]);
  const heading = ['users', 'devices', 'count', 'outcome', 'kind', 'last', 'target', hasNotes ? 'note' : ''];
  const sections =
    items.length === 0
      ? [
          `No such activity was reported since the start of ${from} (UTC). An agent from an earlier release reports none.`,
          warning,
        ]
      : [
          `Since the start of ${from} (UTC):\n${table(heading, rows)}`,
          next !== null && MORE,
          warning,
          NEXT_STEPS,
        ];
  return sections.filter(Boolean).join('\n\n');
}

export function cutShortText({ users, devices, count: omitted }: CutShort): string | null {
  if (omitted === 0) return null;
  return `The list is cut short: ${count(users, 'account')} on ${count(devices, 'device')} sent more than is kept, so at least ${count(omitted, 'event')} ${omitted === 1 ? 'is' : 'are'} in no row.`;
}

export function activityCsv(rows: readonly FleetActivity[]): string {
  return csvTable(
    [
      'kind',
      'target',
      'outcome',
      'count',
      'devices',
      'users',
      'first_at',
      'last_at',
      'dismissed',
      'cut_short',
    ],
    rows.map((row) => [
      row.kind,
      row.target,
      row.outcome,
      row.count,
      row.devices,
      row.users,
      row.firstAt,
      row.lastAt,
      String(row.dismissed),
      String(row.cutShort ?? false),
    ]),
  );
}

export function peopleTable(people: readonly ActivityPerson[]): string {
  return table(
    ['device', 'hostname', 'user', 'policy', 'extension', 'outcome', 'kind', 'count', 'last'],
    people.map(({ device, user, policy, extension, outcome, kind, count: times, lastAt }) => [
      device.id.slice(0, 8),
      device.hostname,
      user,
      policy ?? '-',
      extension ?? '-',
      outcome,
      kind,
      times.toLocaleString('en-US'),
      timeCell(lastAt),
    ]),
  );
}

export function peopleCsv(people: readonly ActivityPerson[]): string {
  return csvTable(
    [
      'device',
      'hostname',
      'owner',
      'user',
      'policy',
      'extension',
      'outcome',
      'kind',
      'count',
      'first_at',
      'last_at',
    ],
    people.map(({ device, ...row }) => [
      device.id,
      device.hostname,
      device.owner,
      row.user,
      row.policy,
      row.extension,
      row.outcome,
      row.kind,
      row.count,
      row.firstAt,
      row.lastAt,
    ]),
  );
}

export const SESSION_DAYS = 30;
const SESSIONS_SHOWN = 12;

/** One device's, the latest first. */
export function sessionsSection(sessions: readonly ClientSessions[], all: boolean): string {
  if (sessions.length === 0) return `No client session was reported in the last ${SESSION_DAYS} days.`;
  const shown = all ? sessions : sessions.slice(0, SESSIONS_SHOWN);
  const rows = shown.map((each) => [
    each.count.toLocaleString('en-US'),
    policyCell(each.policy),
    each.user,
    each.client,
    each.version ?? 'unknown',
    timeCell(each.lastAt),
  ]);
  const earlier = sessions.length - shown.length;
  return [
    `Client sessions of the last ${SESSION_DAYS} days, as each user's own process reported them:`,
    table(['sessions', 'began under', 'user', 'client', 'version', 'last'], rows),
    ...(earlier > 0 ? [`For ${count(earlier, 'earlier row')}, add --all.`] : []),
  ].join('\n');
}
