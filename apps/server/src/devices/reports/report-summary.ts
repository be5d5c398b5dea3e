// What the server keeps at hand of a device's reports, as pure functions.
import { EXTENSIONS_FEATURE, mapLocks, type Finding, type Lock } from '@lockstep/model';
import { FEATURES, type Incident, type Report, type Reported } from '@lockstep/trust';
import type { Placement } from '../history/observation.js';
import { storableMachine, type DeviceRow } from '../records/device.entity.js';
import { stateColumnsOf } from '../records/state-columns.js';

const INCIDENTS_SHOWN = 100;
const MAX_VALUE_DEPTH = 32;
const OLDER_AGENT =
  'This agent does not look at hooks and MCP servers, so it cannot vouch that every route is closed. Upgrade the agent.';

/**
 * An agent that predates extensions calls a lock `enforced` while hooks and MCP servers can get round it. All that
 * the server derives from its report has `observed` instead. It calls no other target's lock `enforced`.
 */
export function withVouchedBases(report: Report): Report {
  if (report.features.includes(EXTENSIONS_FEATURE)) return report;
  const locks = mapLocks((name): Lock => {
    const lock = report.locks[name];
    return lock.basis === 'enforced' ? { ...lock, basis: 'observed', reason: OLDER_AGENT } : lock;
  });
  return { ...report, locks };
}

/** What a device's row keeps of its newest report, with the `reported` that its state keeps. */
export function summaryOf(
  report: Report,
  { at, wrongClock }: Placement,
): Partial<DeviceRow> & { reported: Reported } {
  const { lease, policy, installedHash, refusal, locks, runtimes, features, proofs } = report;
  const reported: Reported = { lease, policy, installedHash, refusal, locks, runtimes, features, proofs };
  if (wrongClock) reported.wrongClock = true;
  return {
    ...storableMachine(report.machine),
    ...stateColumnsOf(reported),
    reportCounter: report.counter,
    reportedAt: new Date(at),
    reported,
    features: FEATURES.filter((feature) => features.includes(feature)).join(' '),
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
