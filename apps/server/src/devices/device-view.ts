import { verdictOf } from '@lockstep/effective';
import type { Device } from '@lockstep/protocol';
import { mapLocks, type Locks, type PolicyRef } from '@lockstep/settings';
import { isExpired, SILENCE_MS } from '@lockstep/trust';
import type { DeviceRecord } from './device.entity.js';

/** What the server can say of a device at `now`. */
export function viewOf(device: DeviceRecord, assigned: PolicyRef | null, now: Date): Device {
  const { id, hostname, platform, agentVersion, labels, reported } = device;
  const unheard = whyUnheard(device, now);
  const doubts = [...unheard];
  if (!assigned) doubts.push('No policy matches its labels.');
  if (reported && !reported.lease) doubts.push('It holds no lease.');
  if (reported?.lease && isExpired(reported.lease, now)) {
    doubts.push(`Its lease expired at ${reported.lease.expiresAt}.`);
  }
  if (reported?.refusal) doubts.push(`It refused the server's last offer: ${reported.refusal.message}`);

  const locks: Locks =
    reported && unheard.length === 0
      ? reported.locks
      : mapLocks(() => ({ state: 'unknown', basis: null, reason: unheard.join(' ') }));
  return {
    id,
    hostname,
    platform,
    agentVersion,
    labels,
    policy: reported?.policy ?? null,
    assigned: device.revokedAt ? null : assigned,
    verdict: verdictOf({ enrolled: true, locks, doubts }),
    doubts,
    locks,
    enrolledAt: device.enrolledAt.toISOString(),
    reportedAt: device.reportedAt?.toISOString() ?? null,
    revokedAt: device.revokedAt?.toISOString() ?? null,
  };
}

/** Why the last report, if there is one, no longer says how things stand. */
function whyUnheard({ revokedAt, reportedAt }: DeviceRecord, now: Date): string[] {
  if (revokedAt) return [`It was revoked at ${revokedAt.toISOString()}.`];
  if (!reportedAt) return ['It has never reported.'];
  const silent = now.getTime() - reportedAt.getTime() >= SILENCE_MS;
  return silent ? [`It has been silent since ${reportedAt.toISOString()}.`] : [];
}
