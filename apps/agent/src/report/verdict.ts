// The device's verdict as the agent itself shows it, with the doubts that only the agent can know of.
import {
  describeRefusal,
  deviceState,
  LEASE_FIX,
  REVOKED_FIX,
  UNASSIGNED_FIX,
  type Doubt,
  type Locks,
  type PolicyRef,
  type Runtimes,
  type Verdict,
} from '@lockstep/model';
import { failedProofs, isExpired, type RuntimeProof, type Trust } from '@lockstep/trust';
import type { Summary } from '../state/ledger.js';

export interface DeviceVerdict {
  verdict: Verdict;
  policy: PolicyRef | null;
  locks: Locks;
  /** The other tools that the policy targets. `locks` are Claude Code's. */
  runtimes: Runtimes;
  /** Why the device cannot be vouched for, apart from its locks. */
  doubts: string[];
  /** Root's latest proof of `policy` on each runtime. */
  proofs: RuntimeProof[];
}

export function nameOf({ name, revision }: PolicyRef): string {
  return `${name} revision ${revision}`;
}

/** The verdict of an enrolled device. `trust` is null when its stored state does not verify. */
export function verdictFor(
  trust: Trust | null,
  summary: Summary | null,
  locks: Locks,
  proofs: RuntimeProof[],
  runtimes: Runtimes = {},
): DeviceVerdict {
  const doubts = [
    ...leaseDoubts(trust),
    ...(summary?.fault ? [`The policy is not installed: ${describeRefusal(summary.fault)}`] : []),
    ...(summary?.revoked ? [`An administrator has revoked this device. ${REVOKED_FIX}`] : []),
    ...cloneDoubts(summary),
    ...(summary?.refusal ? [`The server's last reply was refused. ${describeRefusal(summary.refusal)}`] : []),
  ];
  const policy = trust?.grant?.policy ?? null;
  const facts = {
    report: { locks, runtimes },
    proofFailed: failedProofs({ policy, proofs }).length > 0,
    doubts: doubts.map((message): Doubt => ({ cause: 'local', message })),
  };
  return {
    verdict: deviceState(facts, Date.now()).verdict,
    policy,
    locks,
    runtimes,
    doubts,
    proofs,
  };
}

export function copiedMachineMessage(changedMarks: string): string {
  return `This is not the machine that enrolled: it has another ${changedMarks}. To give it an identity of its own, run as root: lockstep-agent enroll --replace`;
}

function cloneDoubts(summary: Summary | null): string[] {
  if (summary?.changedMarks) return [copiedMachineMessage(summary.changedMarks)];
  return summary?.cloneFlag ? [summary.cloneFlag] : [];
}

function leaseDoubts(trust: Trust | null): string[] {
  if (!trust) return ['No stored policy verifies. To fetch it again, run as root: lockstep-agent sync'];
  if (!trust.lease) return [`The server has not given this device a lease yet. ${LEASE_FIX}`];
  const stays = trust.grant ? ' The last policy stays in force.' : '';
  if (isExpired(trust.lease, new Date()))
    return [`The lease expired at ${trust.lease.expiresAt}.${stays} ${LEASE_FIX}`];
  if (trust.lease.policy) return [];
  return [
    `No published policy matches this device, or its rollout has not got this far.${stays} ${UNASSIGNED_FIX}`,
  ];
}
