import type { Finding } from '@lockstep/settings';
import type { Incident, Report } from '@lockstep/trust';
import type { DeviceRow } from '../devices/device.entity.js';
import { storableMachine } from '../devices/machine.js';

const INCIDENTS_SHOWN = 100;
const MAX_VALUE_DEPTH = 32;

/** What a device's row keeps of its newest report. */
export function summaryOf(report: Report, receivedAt: Date): Partial<DeviceRow> {
  const { lease, policy, installedHash, refusal, locks } = report;
  return {
    ...storableMachine(report.machine),
    reportCounter: report.counter,
    // A date in the future must not keep a device fresh, nor may an old report that arrives late.
    reportedAt: new Date(Math.min(Date.parse(report.madeAt), receivedAt.getTime())),
    reported: { lease, policy, installedHash, refusal, locks },
    findings: report.findings.map(withoutDeepValue),
  };
}

/** `added` is oldest first; `known` and the result are newest first. */
export function latestIncidents(known: Incident[], added: Incident[]): Incident[] {
  return [...added.toReversed(), ...known].slice(0, INCIDENTS_SHOWN);
}

/** A user wrote the value, and may have nested it beyond what can be serialised. The signed report keeps it. */
function withoutDeepValue(finding: Finding): Finding {
  return isDeeperThan(MAX_VALUE_DEPTH, finding.value) ? { ...finding, value: undefined } : finding;
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(depth - 1, inner));
}
