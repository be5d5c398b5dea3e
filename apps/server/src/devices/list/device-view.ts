// A device's row as the API shows it.
import {
  deviceState,
  mapLocks,
  REVOKED_FIX,
  type DeviceFacts,
  type Doubt,
  type PolicyRef,
} from '@lockstep/model';
import type { Device } from '@lockstep/protocol';
import { currentProofs, reportedFacts } from '@lockstep/trust';
import { CLONE_FIX } from '../records/device-problems.js';
import type { DeviceRecord } from '../records/device.entity.js';

export function viewOf(device: DeviceRecord, assigned: PolicyRef | null, now: Date): Device {
  const { id, hostname, platform, agentVersion, labels, reported } = device;
  const { verdict, doubts, locks, targets } = deviceState(factsOf(device, assigned), now.getTime());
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
    verdict,
    doubts: doubts.map(({ message }) => message),
    ...targets,
    worstLocks: mapLocks((name) => ({ state: locks[name].state, basis: locks[name].basis })),
    proofs: reported ? currentProofs(reported) : [],
    enrolledAt: device.enrolledAt.toISOString(),
    reportedAt: device.reportedAt?.toISOString() ?? null,
    revokedAt: device.revokedAt?.toISOString() ?? null,
    retiredAt: device.retiredAt?.toISOString() ?? null,
    clone: cloneFlagOf(device),
    pool: device.ephemeral ? { id: device.enrollmentId, verdict: device.reportedVerdict ?? 'unknown' } : null,
  };
}

const UNASSIGNED: Doubt = {
  cause: 'unassigned',
  message:
    'No policy in force matches its labels. If a rollout of one is open, wait for its next stages. Otherwise publish one, or change the labels.',
};

/** What its newest report says, and what the server knows besides. */
function factsOf(device: DeviceRecord, assigned: PolicyRef | null): DeviceFacts {
  const { reported, reportedAt, behindSince, revokedAt } = device;
  const { doubts: own = [], ...facts } = reportedFacts(reported);
  // Its lease may say the same, a little later.
  const doubts: readonly Doubt[] = assigned
    ? own
    : [UNASSIGNED, ...own.filter(({ cause }) => cause !== 'unassigned')];
  return {
    ...facts,
    doubts: [...whyDisowned(device), ...doubts],
    reportedAt: reportedAt?.getTime(),
    behind: behindSince && !revokedAt ? { since: behindSince.getTime(), assigned } : undefined,
  };
}

/** Why its reports no longer speak for it, however new they are. */
function whyDisowned(device: DeviceRecord): Doubt[] {
  const { ephemeral, revokedAt, retiredAt, reportedVerdict, clonedAt, cloneReason } = device;
  if (ephemeral && retiredAt) {
    const sync = reportedVerdict ? `At its one sync it was ${reportedVerdict}.` : 'It never reported.';
    const message = `It is ephemeral, and retired at ${retiredAt.toISOString()}. ${sync} To see how such jobs fare, run: lockstep devices pools`;
    return [{ cause: 'revoked', message }];
  }
  if (revokedAt) {
    const retire = retiredAt ? '' : ' To stop counting it, run: lockstep devices retire DEVICE.';
    return [
      { cause: 'revoked', message: `It was revoked at ${revokedAt.toISOString()}.${retire} ${REVOKED_FIX}` },
    ];
  }
  if (cloneReason)
    return [{ cause: 'cloned', message: `It is flagged as cloned. ${cloneReason} ${CLONE_FIX}` }];
  return clonedAt
    ? [
        {
          cause: 'cloned',
          message:
            'It has not reported since its clone flag was cleared. Run on it as root: lockstep-agent sync',
        },
      ]
    : [];
}

/** A revoked device needs no fix. */
function cloneFlagOf({ clonedAt, cloneReason, revokedAt }: DeviceRecord): Device['clone'] {
  return clonedAt && cloneReason && !revokedAt ? { at: clonedAt.toISOString(), reason: cloneReason } : null;
}
