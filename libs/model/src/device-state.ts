// A device's state: its verdict, its locks, and why. The agent, the server's list, its history, the compliance report
// and rollouts all get theirs from `deviceState`. Times are in milliseconds since 1970.
import {
  inDoubt,
  LOCK_NAMES,
  mapLocks,
  unknownLock,
  worstLocks,
  type LockName,
  type Locks,
  type LockState,
  type Verdict,
} from './locks.js';
import type { PolicyRef } from './policy-content.js';
import { describeRefusal } from './refusal-fixes.js';
import { reportedTargets, type Runtimes } from './targets.js';

export const REPORT_INTERVAL_MS = 3_600_000;
/** A device with no report for this long is `unknown`. */
export const SILENCE_MS = 2 * REPORT_INTERVAL_MS;
/** How long a device has to install a stricter policy, and to report it, before it is `unknown`. */
export const BEHIND_GRACE_MS = 5 * 60_000;

/**
 * What each cause of doubt hides. None lets a device be `compliant`.
 * - `all`: nothing is known of the device now, so every lock is `unknown`.
 * - `held`: its locks may be about another time or policy. Held ones are `unknown`, and a fault that it admits stays.
 * - `none`: its locks are as it reported them.
 */
const HIDES = {
  revoked: 'all',
  cloned: 'all',
  silent: 'all',
  'wrong-clock': 'held',
  behind: 'held',
  'no-lease': 'none',
  'lease-expired': 'none',
  'refused-offer': 'none',
  unassigned: 'none',
  /** What only the agent knows, such as a stored policy that does not verify. */
  local: 'none',
} as const;
export type DoubtCause = keyof typeof HIDES;

/** A reason why a device cannot be vouched for, apart from its locks. */
export interface Doubt<Cause extends DoubtCause = DoubtCause> {
  cause: Cause;
  message: string;
}

/** The causes that a report raises by itself, whenever it is read. */
export type ReportDoubtCause = 'wrong-clock' | 'no-lease' | 'refused-offer' | 'unassigned';

/** The locks of a scan or a report: `locks` for the default target, and `runtimes` for the others. */
export interface TargetLocks {
  locks: Locks;
  runtimes?: Runtimes | undefined;
}

/** All that a device's state depends on. What is left out raises no doubt. */
export interface DeviceFacts {
  /** Its newest report, or on the device itself a scan. Null if there is none. */
  report: TargetLocks | null;
  /** Whether a probe that should be blocked got through. A proof that passed changes nothing. */
  proofFailed?: boolean;
  /** Those that do not depend on the time. */
  doubts?: readonly Doubt[];
  reportedAt?: number | undefined;
  leaseExpiresAt?: number | undefined;
  /** Since when it has been assigned a stricter policy than it reports, and which, if that is known. */
  behind?: { since: number; assigned?: PolicyRef | null } | undefined;
}

export interface DeviceState {
  verdict: Exclude<Verdict, 'unmanaged'>;
  /** Each at its worst among the targets. Every figure counts these. */
  locks: Locks;
  /** Each target's own. */
  targets: { locks: Locks; runtimes: Runtimes };
  /** Those that hide the most come first. */
  doubts: Doubt[];
  /** The doubt that makes its locks `unknown`, if one does. */
  hidden: Doubt | undefined;
}

/** The state of an enrolled device at `now`. */
export function deviceState(facts: DeviceFacts, now: number): DeviceState {
  const { report } = facts;
  const doubts = doubtsAt(facts, now);
  const hides = doubts[0] ? HIDES[doubts[0].cause] : 'none';
  const reason = doubts[0]?.message ?? '';
  const shown = (locks: Locks | undefined): Locks => {
    if (!locks || hides === 'all') return mapLocks(() => unknownLock(reason));
    return hides === 'held' ? inDoubt(locks, reason) : locks;
  };

  const targets: DeviceState['targets'] = { locks: shown(report?.locks), runtimes: {} };
  for (const { name, locks, file, clients } of reportedTargets(report?.runtimes))
    targets.runtimes[name] = { locks: shown(locks), file, clients };
  const locks = shown(report ? worstOfTargets(report) : undefined);
  const verdict = verdictOf(locks, hides !== 'all' && facts.proofFailed === true, doubts.length > 0);
  return { verdict, locks, targets, doubts, hidden: hides === 'none' ? undefined : doubts[0] };
}

/** The first that applies. A fault outweighs a doubt, so a device cannot hide one behind the other. */
function verdictOf(locks: Locks, proofFailed: boolean, isDoubted: boolean): DeviceState['verdict'] {
  const some = (state: LockState): boolean => LOCK_NAMES.some((name) => locks[name].state === state);
  if (some('broken') || some('unavailable') || proofFailed) return 'non-compliant';
  if (some('exempt')) return 'exempt';
  if (isDoubted || some('unknown') || locks.sandbox.state !== 'held') return 'unknown';
  return 'compliant';
}

const SILENCE_FIX = 'If it is switched on, run on it as root: lockstep-agent doctor';
export const LEASE_FIX = 'To get a new one, run on the device as root: lockstep-agent sync';
export const REVOKED_FIX =
  'To manage the machine again, run on it as root: lockstep-agent enroll --replace --server URL --token TOKEN';
export const UNASSIGNED_FIX =
  "An administrator can publish a policy that matches the device's labels, or change them.";
const BEHIND_FIX =
  'If the server was restored from a backup, publish that policy again. On the device, run as root: lockstep-agent sync';

function doubtsAt(facts: DeviceFacts, now: number): Doubt[] {
  const { report, reportedAt, leaseExpiresAt, behind } = facts;
  const doubts = [...(facts.doubts ?? [])];
  // A revoked or cloned device is silent as a consequence, which is not worth saying too.
  if (!doubts.some(({ cause }) => HIDES[cause] === 'all')) {
    if (!report) doubts.push({ cause: 'silent', message: `It has never reported. ${SILENCE_FIX}` });
    else if (reportedAt !== undefined && now - reportedAt >= SILENCE_MS)
      doubts.push({
        cause: 'silent',
        message: `It has been silent since ${iso(reportedAt)}. ${SILENCE_FIX}`,
      });
  }
  if (leaseExpiresAt !== undefined && now >= leaseExpiresAt) {
    // Where the device is silent, revoked or cloned, that is what has to be mended.
    const fix = doubts.some(({ cause }) => HIDES[cause] === 'all') ? '' : ` ${LEASE_FIX}`;
    doubts.push({ cause: 'lease-expired', message: `Its lease expired at ${iso(leaseExpiresAt)}.${fix}` });
  }
  if (behind && now - behind.since >= BEHIND_GRACE_MS) {
    const { since, assigned } = behind;
    const due = assigned ? `, and is now due ${assigned.name} revision ${assigned.revision}` : '';
    // Syncing again does not help an agent that has refused the policy.
    const fix = doubts.find(({ cause }) => cause === 'refused-offer')?.message ?? BEHIND_FIX;
    const message = `It has not installed the stricter policy that it was assigned at ${iso(since)}${due}. ${fix}`;
    doubts.push({ cause: 'behind', message });
  }
  const rank = ({ cause }: Doubt): number => ['all', 'held', 'none'].indexOf(HIDES[cause]);
  return doubts.sort((a, b) => rank(a) - rank(b));
}

/** What a report says against itself. `wrongClock` is the server's finding, from when the report arrived. */
export function reportDoubts(
  {
    lease,
    refusal,
  }: { lease: { policy: PolicyRef | null } | null; refusal: { code: string; message: string } | null },
  wrongClock: boolean,
): Doubt<ReportDoubtCause>[] {
  const doubts: Doubt<ReportDoubtCause>[] = [];
  if (wrongClock) doubts.push(WRONG_CLOCK);
  if (!lease) doubts.push({ cause: 'no-lease', message: `It holds no lease. ${LEASE_FIX}` });
  if (refusal) {
    const message = `It did not take the server's last offer: ${describeRefusal(refusal)}`;
    doubts.push({ cause: 'refused-offer', message });
  }
  if (lease && !lease.policy)
    doubts.push({ cause: 'unassigned', message: `Its lease names no policy. ${UNASSIGNED_FIX}` });
  return doubts;
}

export const WRONG_CLOCK: Doubt<'wrong-clock'> = {
  cause: 'wrong-clock',
  message:
    "Its clock is wrong, so its report cannot be dated. Set the device's clock, then run as root: lockstep-agent sync",
};

/** Whether a probe of this run got through, for the whole run or for one lock. */
export function hasFailed(proof: { result: string; locks: Record<LockName, { result: string }> }): boolean {
  return proof.result === 'failed' || LOCK_NAMES.some((name) => proof.locks[name].result === 'failed');
}

/** Each lock as it holds for every target. The reason names its target, unless that is the default one. */
export function worstOfTargets({ locks, runtimes }: TargetLocks): Locks {
  const others = reportedTargets(runtimes).map(({ title, locks: own }) =>
    mapLocks((name) => ({ ...own[name], reason: `${title}: ${own[name].reason}` })),
  );
  return others.length === 0 ? locks : worstLocks(locks, others);
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
