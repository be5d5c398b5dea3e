import type { Device, DeviceDetail } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/settings';
import { plain, table } from '@lockstep/terminal';
import { labelsCell, policyCell, timeCell } from '../cells.js';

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

function holding({ policy, assigned, revokedAt }: Device): string {
  const holds = policyCell(policy);
  if (revokedAt !== null) return `${holds} (revoked)`;
  if (assigned === null) return `${holds} (unassigned)`;
  return holds === policyCell(assigned) ? holds : `${holds} (due: ${policyCell(assigned)})`;
}

export function devicePage(device: DeviceDetail): string {
  const { locks, incidents } = device;
  const sections = [
    table(null, [
      ['Device', device.id],
      ['Hostname', device.hostname],
      ['Platform', `${device.platform}, agent ${device.agentVersion}`],
      ['Labels', labelsCell(device.labels)],
      ['Verdict', { state: device.verdict }],
      ['Holds', holding(device)],
      ['Digest', device.policy?.digest ?? '-'],
      ['Lease ends', device.lease ? timeCell(device.lease.expiresAt) : '-'],
      ['Enrolled', timeCell(device.enrolledAt)],
      ['Reported', timeCell(device.reportedAt)],
    ]),
    device.doubts.map(plain).join('\n'),
    table(
      ['lock', 'state', 'basis', 'reason'],
      LOCK_NAMES.map((name) => [name, locks[name], locks[name].basis ?? '-', locks[name].reason]),
    ),
    incidents.length > 0 &&
      table(
        ['when', 'incident', 'what happened'],
        incidents.map(({ at, kind, message }) => [timeCell(at), kind, message]),
      ),
  ];
  return sections.filter(Boolean).join('\n\n');
}
