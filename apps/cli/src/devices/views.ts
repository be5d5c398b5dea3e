import {
  awaitsApproval,
  shownVerdict,
  tellEvent,
  type ClientSessions,
  type Device,
  type DeviceDetail,
  type DeviceEvent,
  type LockChange,
} from '@lockstep/protocol';
import { labelsCell, policyCell, timeCell } from '@lockstep/reporting';
import {
  DEFAULT_TARGET,
  LOCK_NAMES,
  outsideTitle,
  reportedTargets,
  TARGET_TITLES,
  type Client,
  type Locks,
  type Runtimes,
  type Survey,
} from '@lockstep/model';
import { count, plain, table, type Cell } from '@lockstep/terminal';
import { sessionsSection } from '../activity/views.js';
import { deviceExtensionsSection } from '../extensions/views.js';
import { findingSections } from '../findings/views.js';
import { proofsSection } from '../prove/devices.js';

export function devicesTable(devices: readonly Device[]): string {
  return table(
    ['id', 'hostname', 'verdict', 'holds', 'reported', 'labels'],
    devices.map((device) => [
      device.id.slice(0, 8),
      device.hostname,
      { state: shownVerdict(device) },
      holding(device) + (isOpenToHosts(device) ? ' (domain lock off)' : ''),
      timeCell(device.reportedAt),
      labelsCell(device.labels),
    ]),
  );
}

/** The list has no column for locks, and `compliant` alone would hide that a device learns. */
function isOpenToHosts(device: Device): boolean {
  return shownVerdict(device) === 'compliant' && device.locks.domains.state === 'off';
}

function holding({ policy, assigned, revokedAt, retiredAt, clone, pool }: Device): string {
  const holds = policyCell(policy);
  if (pool) return `${holds} (ephemeral)`;
  if (clone) return `${holds} (cloned)`;
  if (revokedAt !== null) return `${holds} (${retiredAt === null ? 'revoked' : 'retired'})`;
  if (assigned === null) return `${holds} (unassigned)`;
  return holds === policyCell(assigned) ? holds : `${holds} (due: ${policyCell(assigned)})`;
}

export function devicePage(
  device: DeviceDetail,
  events: readonly DeviceEvent[],
  sessions: readonly ClientSessions[],
  all: boolean,
): string {
  const { locks, survey, changes, incidents } = device;
  const sections = [
    table(null, [
      ['Device', device.id],
      ['Hostname', device.hostname],
      ['Serial', device.serial ?? '-'],
      ['Owner', device.owner ?? '-'],
      ['Platform', `${device.platform}, agent ${device.agentVersion}`],
      ['Labels', labelsCell(device.labels)],
      ['Verdict', { state: device.pool ? device.verdict : shownVerdict(device) }],
      ['Holds', holding(device)],
      ['Digest', device.policy?.digest ?? '-'],
      ['Lease ends', device.lease ? timeCell(device.lease.expiresAt) : '-'],
      ['Enrolled', timeCell(device.enrolledAt)],
      ...(device.retiredAt === null ? [] : [['Retired', timeCell(device.retiredAt)]]),
      ...(device.clone ? [['Cloned', timeCell(device.clone.at)]] : []),
      ...(device.pool ? [['Pool', device.pool.id]] : []),
      ['Reported', timeCell(device.reportedAt)],
      ['Last contact', timeCell(device.seenAt)],
      ...scanFacts(survey),
    ]),
    device.doubts.map(plain).join('\n'),
    device.clone && cloneFix(device.id.slice(0, 8)),
    reportedTargets(device.runtimes).length > 0
      ? `${TARGET_TITLES[DEFAULT_TARGET]}\n${locksTable(locks)}`
      : locksTable(locks),
    ...targetSections(device.runtimes),
    proofsSection(device.proofs),
    ...findingSections(device.findings, all),
    ...(survey ? [deviceExtensionsSection(survey), ...surveySections(survey)] : []),
    sessionsSection(sessions, all),
    eventsSection(events, all),
    changes.length > 0 &&
      `${changesTable(changes)}\nFor every change: lockstep devices history ${device.id.slice(0, 8)}`,
    incidents.length > 0 &&
      table(
        ['when', 'incident', 'what happened'],
        incidents.map(({ at, kind, message }) => [timeCell(at), kind, message]),
      ),
  ];
  return sections.filter(Boolean).join('\n\n');
}

const EVENTS_SHOWN = 12;

function eventsSection(events: readonly DeviceEvent[], all: boolean): string {
  const shown = all ? events : events.slice(0, EVENTS_SHOWN);
  const rows = shown.flatMap((event) => {
    const { title, lines } = tellEvent(event);
    if (event.kind === 'move-requested' && awaitsApproval(event))
      lines.push(`To see it: lockstep approvals show ${event.approval.id}`);
    return [[timeCell(event.at), title], ...lines.map((line) => ['', `  ${line}`])];
  });
  const earlier = events.length - shown.length;
  return (
    table(['when', 'event'], rows) +
    (earlier > 0 ? `\nFor ${count(earlier, 'earlier event')}, add --all.` : '')
  );
}

function locksTable(locks: Locks): string {
  return table(
    ['lock', 'state', 'basis', 'reason'],
    LOCK_NAMES.map((name) => [name, locks[name], locks[name].basis ?? '-', locks[name].reason]),
  );
}

function targetSections(runtimes: Runtimes): string[] {
  return reportedTargets(runtimes).map(({ title, file, locks, clients }) =>
    [
      `${title} (${plain(file.path)}: ${file.state})`,
      locksTable(locks),
      clients.length > 0 ? table(CLIENT_COLUMNS, clients.map(clientCells)) : `No ${title} client was found.`,
    ].join('\n'),
  );
}

const CLIENT_COLUMNS = ['client', 'version', 'user'];

function clientCells({ path, version, user }: Client): Cell[] {
  return [path, version ?? 'unknown', user ?? 'everyone'];
}

function cloneFix(id: string): string {
  return [
    'The policy stays installed on every copy, and no report counts until this is fixed:',
    '  1. On each copy: sudo lockstep-agent enroll --replace --server URL --token TOKEN',
    `  2. lockstep devices clear-clone ${id}; or, if the original is gone: lockstep devices retire ${id}`,
  ].join('\n');
}

function scanFacts(survey: Survey | null): Cell[][] {
  if (!survey) return [['Scan', 'none reported']];
  const { accounts, projects, omittedFindings, sandbox } = survey;
  const omitted =
    omittedFindings > 0 ? `; ${count(omittedFindings, 'finding')} did not fit in the report` : '';
  return [
    ['Scan', `${count(accounts, 'account')}, ${count(projects, 'project')}${omitted}`],
    ['Sandbox', 'reason' in sandbox ? `${sandbox.state}: ${sandbox.reason}` : sandbox.state],
  ];
}

function surveySections({ clients, shadowedBy, outside, wsl = [] }: Survey): string[] {
  const tables: [string[], Cell[][]][] = [
    [CLIENT_COLUMNS, clients.map(clientCells)],
    [
      ['WSL distribution', 'user', 'state', 'reason'],
      wsl.map(({ name, user, state, reason }) => [name ?? '(not listed)', user, { state }, reason]),
    ],
    [['shadowed by', 'user'], shadowedBy.map(({ file, user }) => [file, user ?? 'everyone'])],
    [['outside the sandbox', ''], outside.map((route) => [outsideTitle(route), route.description])],
  ];
  return [
    ...(clients.length === 0 ? ['No client was found.'] : []),
    ...tables.flatMap(([heading, rows]) => (rows.length > 0 ? [table(heading, rows)] : [])),
  ];
}

export function changesTable(changes: readonly LockChange[]): string {
  return table(
    ['when', 'lock', 'was', 'became', 'basis', 'arrived', 'reason'],
    changes.map(({ at, lock, before, state, basis, receivedAt, reason }) => [
      timeCell(at),
      lock,
      before ?? '-',
      { state },
      basis ?? '-',
      receivedAt === null ? '-' : timeCell(receivedAt),
      reason,
    ]),
  );
}
