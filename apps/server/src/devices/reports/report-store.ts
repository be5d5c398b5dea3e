import type { Extension, Finding } from '@lockstep/model';
import type { ObservedReport, Placement } from '@lockstep/reporting';
import { leavesGap, sha256Hex, type Report } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AlertRepository, type NewAlert } from '../alerts/alert.repository.js';
import { DeviceAlerts } from '../alerts/device-alerts.js';
import type { Arrival, DeviceRow, DeviceStateRow } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { extensionSummaryOf } from '../extensions/extension-rows.js';
import { ExtensionRepository } from '../extensions/extension.repository.js';
import { FindingRepository } from '../findings/finding.repository.js';
import { Behind, markKey, type Holder, type Marks } from '../behind/behind.js';
import { DeviceHistory } from '../history/device-history.js';
import { DeviceProofRepository } from '../proofs/device-proof.repository.js';
import { latestIncidents, summaryOf, withoutDeepValue } from './report-summary.js';
import { ReportRepository } from './report.repository.js';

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

  /** In the caller's transaction. No device comes twice. */
  async put(arrivals: readonly Arrival[]): Promise<void> {
    if (arrivals.length === 0) return;
    const receivedAt = new Date();
    await this.reports.add(arrivals, receivedAt);
    const behind = await this.behind.judge(arrivals.flatMap(newHolders), receivedAt);
    const observed = arrivals.map((arrival) => ({ ...arrival, reports: observedReports(arrival, behind) }));
    const placements = await this.history.record(observed, receivedAt);
    await this.proofs.record(arrivals, placements);
    const troubled = arrivals.filter(({ reports }) => reports.some(({ incidents }) => incidents.length > 0));
    const known = await this.devices.incidentsOf(troubled.map(({ device }) => device.id));

    const rows: Partial<DeviceRow>[] = [];
    const [firstStates, laterStates] = [[] as DeviceStateRow[], [] as Partial<DeviceStateRow>[]];
    const newFindings = new Map<string, Finding[]>();
    const newExtensions = new Map<string, Extension[]>();
    const raised: NewAlert[] = [];
    for (const { device, reports } of observed) {
      const { id } = device;
      const newest = reports.at(-1) as Report;
      const { reported, ...summary } = summaryOf(newest, placements.get(id)?.at(-1) as Placement);
      const findings = newest.findings.map(withoutDeepValue);
      const findingsHash = sha256Hex(JSON.stringify(findings));
      if (findingsHash !== device.findingsHash) newFindings.set(id, findings);
      // An ephemeral device counts in none of the fleet's figures.
      const survey = device.ephemeral ? null : newest.survey;
      const listed = extensionSummaryOf(survey);
      if (listed.extensionsHash !== device.extensionsHash) newExtensions.set(id, survey?.extensions ?? []);
      const marks = { ...newest.marks, ...device.marks };
      const behindSince = markOf({ device, report: newest }, behind);
      const { alertState, alerts } = this.deviceAlerts.judge(device, reports, placements.get(id) ?? []);
      raised.push(...alerts);
      rows.push({ id, ...summary, ...listed, behindSince, findingsHash, marks, alertState, clonedAt: null });

      const added = reports.flatMap((report) => report.incidents);
      const incidents = latestIncidents(known.get(id) ?? [], added);
      const state = { deviceId: id, reported, survey: newest.survey };
      if (!device.reported) firstStates.push({ ...state, findings, incidents });
      else
        laterStates.push({ ...state, findings: newFindings.get(id), ...(added.length > 0 && { incidents }) });
    }
    // The fleet's counts leave ephemeral devices out. Their own findings are in their states.
    for (const { device } of arrivals) if (device.ephemeral) newFindings.delete(device.id);
    await this.findings.replace(newFindings);
    await this.extensions.replace(newExtensions);
    await this.devices.putStates(firstStates, laterStates);
    await this.devices.updateAll(rows);
    await this.alerts.add(raised);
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

function observedReports({ device, reports }: Arrival, marks: Marks): (Report & ObservedReport)[] {
  return reports.map((report, index) => ({
    ...report,
    behindSince: markOf({ device, report }, marks)?.getTime(),
    followsGap: leavesGap(reports[index - 1]?.counter ?? device.reportCounter ?? 0, report),
  }));
}
