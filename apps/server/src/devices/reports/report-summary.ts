import { EXTENSIONS_FEATURE, mapLocks, worstOfTargets, type Finding, type Lock } from '@lockstep/model';
import { verdictOf } from '@lockstep/targets';
import { failedProofs, FEATURES, type Incident, type Report, type Reported } from '@lockstep/trust';
import { storable } from '../../platform/index.js';
import { reportedDoubts } from '../list/device-view.js';
import { storableMachine, type DeviceRow } from '../records/device.entity.js';
import { lockSummaryOf } from '../records/lock-summary.js';

const INCIDENTS_SHOWN = 100;
const MAX_VALUE_DEPTH = 32;
const OLDER_AGENT =
  'This agent does not look at hooks and MCP servers, so it cannot vouch that every route is closed. Upgrade the agent.';

/**
 * An agent that predates extensions calls a lock `enforced` while hooks and MCP servers can get round it. All that
 * the server derives from its report has `observed` instead. Codex's locks are never `enforced`.
 */
export function withVouchedBases(report: Report): Report {
  if (report.features.includes(EXTENSIONS_FEATURE)) return report;
  const locks = mapLocks((name): Lock => {
    const lock = report.locks[name];
    return lock.basis === 'enforced' ? { ...lock, basis: 'observed', reason: OLDER_AGENT } : lock;
  });
  return { ...report, locks };
}

/** A date in the future must not keep a device fresh, nor may an old report that arrives late. */
export function timeOf({ madeAt }: Report, receivedAt: Date): Date {
  return new Date(Math.min(Date.parse(madeAt), receivedAt.getTime()));
}

/** What a device's row keeps of its newest report, with the `reported` that its state keeps. */
export function summaryOf(report: Report, receivedAt: Date): Partial<DeviceRow> & { reported: Reported } {
  const { lease, policy, installedHash, refusal, locks, runtimes, features, proofs } = report;
  const reported = { lease, policy, installedHash, refusal, locks, runtimes, features, proofs };
  const proofFailed = failedProofs(report).length > 0;
  return {
    ...storableMachine(report.machine),
    reportCounter: report.counter,
    reportedAt: timeOf(report, receivedAt),
    reported,
    reportedVerdict: verdictOf({
      enrolled: true,
      locks: worstOfTargets(report),
      doubts: reportedDoubts(reported),
      proofFailed,
    }),
    lockSummary: lockSummaryOf(locks),
    features: FEATURES.filter((feature) => features.includes(feature)).join(' '),
    policyName: policy && storable(policy.name),
    leaseExpiresAt: lease && new Date(lease.expiresAt),
  };
}

/** `added` is oldest first; `known` and the result are newest first. */
export function latestIncidents(known: Incident[], added: Incident[]): Incident[] {
  return [...added.toReversed(), ...known].slice(0, INCIDENTS_SHOWN);
}

/** A user wrote the value, and may have nested it beyond what can be serialised. The signed report keeps it. */
export function withoutDeepValue(finding: Finding): Finding {
  return isDeeperThan(MAX_VALUE_DEPTH, finding.value) ? { ...finding, value: undefined } : finding;
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(depth - 1, inner));
}
