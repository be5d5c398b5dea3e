import { mapLocks, SILENCE_MS, worstOfTargets, type Locks, type PolicyRef } from '@lockstep/model';
import type { Device } from '@lockstep/protocol';
import { verdictOf } from '@lockstep/targets';
import { currentProofs, failedProofs, isExpired, type Reported } from '@lockstep/trust';
import type { DeviceRecord } from '../records/device.entity.js';

/** What the server can say of a device at `now`. `device-filter.ts` has the same rules in SQL. */
export function viewOf(device: DeviceRecord, assigned: PolicyRef | null, now: Date): Device {
  const { id, hostname, platform, agentVersion, labels, reported } = device;
  const unheard = whyUnheard(device, now);
  const doubts = [...unheard];
  if (!assigned) doubts.push('No policy matches its labels.');
  if (reported?.lease && isExpired(reported.lease, now)) {
    doubts.push(`Its lease expired at ${reported.lease.expiresAt}.`);
  }
  if (reported) doubts.push(...reportedDoubts(reported));

  const locks: Locks =
    reported && unheard.length === 0
      ? reported.locks
      : mapLocks(() => ({ state: 'unknown', basis: null, reason: unheard.join(' ') }));
  const codex = reported?.runtimes?.codex;
  const runtimes = codex ? { codex: unheard.length === 0 ? codex : { ...codex, locks } } : {};
  const proofFailed = reported !== null && unheard.length === 0 && failedProofs(reported).length > 0;
  return {
    id,
    hostname,
    platform,
    agentVersion,
    serial: device.assignedSerial ?? device.serial,
    owner: device.owner,
    labels,
    policy: reported?.policy ?? null,
    assigned: device.revokedAt ? null : assigned,
    verdict: verdictOf({ enrolled: true, locks: worstOfTargets({ locks, runtimes }), doubts, proofFailed }),
    doubts,
    locks,
    runtimes,
    proofs: reported ? currentProofs(reported) : [],
    enrolledAt: device.enrolledAt.toISOString(),
    reportedAt: device.reportedAt?.toISOString() ?? null,
    revokedAt: device.revokedAt?.toISOString() ?? null,
    retiredAt: device.retiredAt?.toISOString() ?? null,
    clone: cloneFlagOf(device),
    pool: device.ephemeral ? { id: device.enrollmentId, verdict: device.reportedVerdict ?? 'unknown' } : null,
  };
}

/** A revoked device needs no fix. */
function cloneFlagOf({ clonedAt, cloneReason, revokedAt }: DeviceRecord): Device['clone'] {
  return clonedAt && cloneReason && !revokedAt ? { at: clonedAt.toISOString(), reason: cloneReason } : null;
}

/** The doubts that a report raises by itself, whenever it is read. */
export function reportedDoubts({ lease, refusal }: Reported): string[] {
  return [
    ...(lease ? [] : ['It holds no lease.']),
    ...(refusal ? [`It did not take the server's last offer: ${refusal.message}`] : []),
  ];
}

/** Why the last report, if there is one, no longer says how things stand. */
function whyUnheard(device: DeviceRecord, now: Date): string[] {
  const { ephemeral, revokedAt, retiredAt, reportedAt, reportedVerdict, clonedAt, cloneReason } = device;
  if (ephemeral && retiredAt) {
    const sync = reportedVerdict ? `At its one sync it was ${reportedVerdict}.` : 'It never reported.';
    return [`It is ephemeral, and retired at ${retiredAt.toISOString()}. ${sync}`];
  }
  if (revokedAt) return [`It was revoked at ${revokedAt.toISOString()}.`];
  if (cloneReason) return [`It is flagged as cloned. ${cloneReason}`];
  if (clonedAt) return ['It has not reported since its clone flag was cleared.'];
  if (!reportedAt) return ['It has never reported.'];
  const silent = now.getTime() - reportedAt.getTime() >= SILENCE_MS;
  return silent ? [`It has been silent since ${reportedAt.toISOString()}.`] : [];
}
