import type { Device, DeviceDetail, LockChange } from '@lockstep/protocol';
import { LOCK_NAMES, type Survey } from '@lockstep/settings';
import { count, plain, table, type Cell } from '@lockstep/terminal';
import { labelsCell, policyCell, timeCell } from '../cells.js';
import { findingSections } from '../findings/views.js';
import { proofsSection } from '../prove/devices.js';

export function devicesTable(devices: readonly Device[]): string {
  return table(
    ['id', 'hostname', 'verdict', 'holds', 'reported', 'labels'],
    devices.map((device) => [
      device.id.slice(0, 8),
      device.hostname,
      { state: device.verdict },
      holding(device),
      timeCell(device.reportedAt),
      labelsCell(device.labels),
    ]),
  );
}

function holding({ policy, assigned, revokedAt, retiredAt }: Device): string {
  const holds = policyCell(policy);
  if (revokedAt !== null) return `${holds} (${retiredAt === null ? 'revoked' : 'retired'})`;
  if (assigned === null) return `${holds} (unassigned)`;
  return holds === policyCell(assigned) ? holds : `${holds} (due: ${policyCell(assigned)})`;
}

export function devicePage(device: DeviceDetail, allFindings: boolean): string {
  const { locks, survey, changes, incidents } = device;
  const sections = [
    table(null, [
      ['Device', device.id],
      ['Hostname', device.hostname],
      ['Serial', device.serial ?? '-'],
      ['Owner', device.owner ?? '-'],
      ['Platform', `${device.platform}, agent ${device.agentVersion}`],
      ['Labels', labelsCell(device.labels)],
      ['Verdict', { state: device.verdict }],
      ['Holds', holding(device)],
      ['Digest', device.policy?.digest ?? '-'],
      ['Lease ends', device.lease ? timeCell(device.lease.expiresAt) : '-'],
      ['Enrolled', timeCell(device.enrolledAt)],
      ...(device.retiredAt === null ? [] : [['Retired', timeCell(device.retiredAt)]]),
      ['Reported', timeCell(device.reportedAt)],
      ...scanFacts(survey),
    ]),
    device.doubts.map(plain).join('\n'),
    table(
      ['lock', 'state', 'basis', 'reason'],
      LOCK_NAMES.map((name) => [name, locks[name], locks[name].basis ?? '-', locks[name].reason]),
    ),
    proofsSection(device.proofs),
    ...findingSections(device.findings, allFindings),
    ...(survey ? surveySections(survey) : []),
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

function surveySections({ clients, shadowedBy, outside }: Survey): string[] {
  const tables: [string[], Cell[][]][] = [
    [
      ['client', 'version', 'user'],
      clients.map(({ path, version, user }) => [path, version ?? 'unknown', user ?? 'everyone']),
    ],
    [['shadowed by', 'user'], shadowedBy.map(({ file, user }) => [file, user ?? 'everyone'])],
    [['outside the sandbox', ''], outside.map(({ name, description }) => [name, description])],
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
