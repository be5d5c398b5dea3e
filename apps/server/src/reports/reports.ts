import type { agentRoutes, ResponseOf } from '@lockstep/protocol';
import { sha256Hex, verifyReport, type Report } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { deviceRevoked, noSuchDevice } from '../devices/device-problems.js';
import type { DeviceRecord } from '../devices/device.entity.js';
import { DeviceRepository } from '../devices/device.repository.js';
import { FindingRepository } from '../findings/finding.repository.js';
import { LockHistory } from '../history/lock-history.js';
import { DeviceProofRepository } from '../proofs/device-proof.repository.js';
import { latestIncidents, summaryOf, withoutDeepValue } from './report-summary.js';
import { ReportRepository } from './report.repository.js';

type Result = ResponseOf<typeof agentRoutes.report>['results'][number];

interface Accepted {
  report: Report;
  signed: string;
}

const COMPACT_JWS = /^[\w.-]*$/;

@Injectable()
export class Reports {
  constructor(
    private readonly database: Database,
    private readonly devices: DeviceRepository,
    private readonly reports: ReportRepository,
    private readonly history: LockHistory,
    private readonly findings: FindingRepository,
    private readonly proofs: DeviceProofRepository,
  ) {}

  /** Answers only once the reports are committed. One bad report does not hold up the others. */
  receive(id: string, batch: string[]): Promise<Result[]> {
    return this.database.transaction(async () => {
      const device = await this.devices.lock({ id });
      if (!device) throw noSuchDevice(id);
      if (device.revokedAt) throw deviceRevoked(device.revokedAt);
      const accepted: Accepted[] = [];
      const results: Result[] = [];
      for (const signed of batch) {
        const verified = COMPACT_JWS.test(signed) ? await verifyReport(signed, device) : null;
        const lastCounter = accepted.at(-1)?.report.counter ?? device.reportCounter ?? -1;
        if (!verified?.ok) {
          results.push({
            outcome: 'refused',
            message: verified?.message ?? 'The report is not a signed document.',
          });
        } else if (verified.value.counter <= lastCounter) {
          results.push({ outcome: 'replayed' });
        } else {
          accepted.push({ report: verified.value, signed });
          results.push({ outcome: 'stored' });
        }
      }
      await this.store(device, accepted);
      return results;
    });
  }

  private async store(device: DeviceRecord, accepted: Accepted[]): Promise<void> {
    const deviceId = device.id;
    const newest = accepted.at(-1)?.report;
    if (!newest) return;
    const receivedAt = new Date();
    await this.reports.add(
      accepted.map(({ report, signed }) => ({
        deviceId,
        counter: report.counter,
        madeAt: new Date(report.madeAt),
        receivedAt,
        signed,
      })),
    );
    const reports = accepted.map(({ report }) => report);
    await this.proofs.record(device, reports, receivedAt);
    const summary = {
      ...summaryOf(newest, receivedAt),
      ...(await this.history.record(device, reports, receivedAt)),
    };
    const findings = newest.findings.map(withoutDeepValue);
    summary.findingsHash = sha256Hex(JSON.stringify(findings));
    if (summary.findingsHash !== device.findingsHash) {
      summary.findings = findings;
      await this.findings.replace(deviceId, findings);
    }
    const added = reports.flatMap(({ incidents }) => incidents);
    if (added.length > 0)
      summary.incidents = latestIncidents((await this.devices.evidence(deviceId)).incidents, added);
    await this.devices.update(deviceId, summary);
  }
}
