// What the server keeps at hand of a device's reports, as pure functions.
import type { Finding } from '@lockstep/model';
import type { Placement } from '@lockstep/reporting';
import { FEATURES, type Incident, type Reported } from '@lockstep/trust';
import type { ArrivedReport, DeviceRow } from '../records/device.entity.js';
import { stateColumnsOf } from '../records/state-columns.js';

const INCIDENTS_SHOWN = 100;
const MAX_VALUE_DEPTH = 32;

/** What a device's state keeps of its newest report. */
export function reportedOf(report: ArrivedReport, { wrongClock }: Placement): Reported {
  const { lease, policy, installedHash, refusal, locks, runtimes, features, proofs, states } = report;
  const reported: Reported = { lease, policy, installedHash, refusal, locks, features, proofs, states };
  if (runtimes) reported.runtimes = runtimes;
  if (wrongClock) reported.wrongClock = true;
  return reported;
}

/** What a device's row repeats of that. */
export function summaryOf(reported: Reported): Partial<DeviceRow> {
  const features = FEATURES.filter((feature) => reported.features.includes(feature)).join(' ');
  return { ...stateColumnsOf(reported), features };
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
