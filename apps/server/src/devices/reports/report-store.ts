import { isDeepStrictEqual } from 'node:util';
import type { Extension, Finding } from '@lockstep/model';
import type { ObservedReport, Placement } from '@lockstep/reporting';
import { leavesGap, sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AlertRepository, type NewAlert } from '../alerts/alert.repository.js';
import { DeviceAlerts } from '../alerts/device-alerts.js';
import {
  storableMachine,
  type Arrival,
  type ArrivedReport,
  type DeviceRow,
  type DeviceStateRow,
} from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { extensionSummaryOf } from '../extensions/extension-rows.js';
import { ExtensionRepository } from '../extensions/extension.repository.js';
import { FindingRepository } from '../findings/finding.repository.js';
import { Behind, markKey, type Holder, type Marks } from '../behind/behind.js';
import { DeviceHistory } from '../history/device-history.js';
import { DeviceProofRepository } from '../proofs/device-proof.repository.js';
import { latestIncidents, reportedOf, summaryOf, withoutDeepValue } from './report-summary.js';
import { ReportRepository } from './report.repository.js';

type DeviceChange = Pick<DeviceRow, 'id'> & Partial<DeviceRow>;

/** Writes many devices' reports, and all that follows from them, in a number of statements that does not grow. */
@Injectable()
export class ReportStore {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly reports: ReportRepository,
    private readonly history: DeviceHistory,
    private readonly behind: Behind,
    private readonly findings: FindingRepository,
    private readonly extensions: ExtensionRepository,
    private readonly proofs: DeviceProofRepository,
    private readonly deviceAlerts: DeviceAlerts,
    private readonly alerts: AlertRepository,
  ) {}

  /** In the caller's transaction, which then writes the returned changes to the devices' rows. No device comes twice. */
  async put(arrivals: readonly Arrival[]): Promise<DeviceChange[]> {
    if (arrivals.length === 0) return [];
    const receivedAt = new Date();
    await this.reports.add(arrivals, receivedAt);
    const behind = await this.behind.judge(arrivals.flatMap(newHolders), receivedAt);
    const observed = arrivals.map((arrival) => ({ ...arrival, reports: observedReports(arrival, behind) }));
    const placements = await this.history.record(observed, receivedAt);
    await this.proofs.record(arrivals, placements);
    const troubled = arrivals.filter(({ reports }) => reports.some(({ incidents }) => incidents.length > 0));
    const known = await this.devices.incidentsOf(troubled.map(({ device }) => device.id));

    const rows: DeviceChange[] = [];
    const [firstStates, laterStates] = [[] as DeviceStateRow[], [] as Partial<DeviceStateRow>[]];
    const newFindings = new Map<string, Finding[]>();
    const newExtensions = new Map<string, Extension[]>();
    const raised: NewAlert[] = [];
    for (const { device, reports } of observed) {
      const { id } = device;
      const newest = reports.at(-1) as ArrivedReport;
      const placed = placements.get(id) as Placement[];
      const placement = placed.at(-1) as Placement;
      const { alertState, alerts } = this.deviceAlerts.judge(device, reports, placed);
      raised.push(...alerts);
      const behindSince = markOf({ device, report: newest }, behind);
      const reported = reportedOf(newest, placement);
      const row: DeviceChange = {
        id,
        ...summaryOf(reported),
        reportCounter: newest.counter,
        reportedAt: new Date(placement.at),
        behindSince,
        alertState,
        clonedAt: null,
      };
      const state: Partial<DeviceStateRow> = isDeepStrictEqual(reported, device.reported) ? {} : { reported };
      if (newest.findings) {
        const findings = newest.findings.map(withoutDeepValue);
        row.findingsHash = sha256Hex(JSON.stringify(findings));
        if (!device.reported || row.findingsHash !== device.findingsHash) state.findings = findings;
        // The fleet's counts leave ephemeral devices out. Their own findings are in their states.
        if (state.findings && !device.ephemeral) newFindings.set(id, findings);
      }
      if (newest.machine) {
        const survey = (state.survey = newest.survey ?? null);
        const listed = extensionSummaryOf(device.ephemeral ? null : survey);
        if (listed.extensionsHash !== device.extensionsHash) newExtensions.set(id, survey?.extensions ?? []);
        Object.assign(row, storableMachine(newest.machine), listed);
        row.marks = { ...newest.marks, ...device.marks };
      }
      const added = reports.flatMap((report) => report.incidents);
      if (added.length > 0) state.incidents = latestIncidents(known.get(id) ?? [], added);

      rows.push(row);
      // A first report has no state to repeat, so it gives every part.
      if (!device.reported) firstStates.push({ deviceId: id, incidents: [], ...state } as DeviceStateRow);
      else if (Object.keys(state).length > 0) laterStates.push({ deviceId: id, ...state });
    }
    await this.findings.replace(newFindings);
    await this.extensions.replace(newExtensions);
    await this.devices.putStates(firstStates, laterStates);
    await this.alerts.add(raised);
    return rows;
  }
}

/**
 * The device once for each content that it newly reports, with its last report of that. For the content that it held
 * already, only a change of the fleet alters whether it is behind.
 */
function newHolders({ device, reports }: Arrival): Holder[] {
  const byDigest = new Map(reports.map((report) => [report.policy?.digest, { device, report }]));
  if (device.reported) byDigest.delete(device.reported.policy?.digest);
  return [...byDigest.values()];
}

function markOf(holder: Holder, marks: Marks): Date | null {
  const judged = marks.get(markKey(holder));
  return judged === undefined ? holder.device.behindSince : judged;
}

function observedReports({ device, reports }: Arrival, marks: Marks): (ArrivedReport & ObservedReport)[] {
  return reports.map((report, index) => ({
    ...report,
    behindSince: markOf({ device, report }, marks)?.getTime(),
    followsGap: leavesGap(reports[index - 1]?.counter ?? device.reportCounter ?? 0, report),
  }));
}
