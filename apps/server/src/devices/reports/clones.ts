import { changedMarks, openReport } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../../audit/index.js';
import { storable } from '../../platform/index.js';
import type { ArrivedReport, DeviceRecord } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { DeviceHistory } from '../history/device-history.js';
import { ReportRepository } from './report.repository.js';

/** Notices a second machine on a device's key. The caller holds the device's row. */
@Injectable()
export class Clones {
  constructor(
    private readonly devices: DeviceRepository,
    private readonly reports: ReportRepository,
    private readonly history: DeviceHistory,
    private readonly audit: AuditRepository,
  ) {}

  /** Flags the device, and says why, if one of these new reports shows a copy. */
  async notice(device: DeviceRecord, reports: readonly ArrivedReport[]): Promise<string | null> {
    for (const report of reports) {
      const changed = changedMarks(device.marks, report.marks);
      if (changed) return this.flag(device, report, `A machine with another ${changed} used its key.`);
      if (await this.continuesAnotherLine(device, report))
        return this.flag(device, report, 'Two machines that look alike took turns to report with its key.');
    }
    return null;
  }

  /**
   * Each report names the one before it. A machine put back to a snapshot leaves its line for good, which is no
   * sign of a copy. But this report continues a line that a later report had passed over, so both lines live.
   */
  private async continuesAnotherLine(device: DeviceRecord, { previous }: ArrivedReport): Promise<boolean> {
    if (previous === undefined || previous >= (device.reportCounter ?? 0)) return false;
    const next = await this.reports.firstAfter(device.id, previous);
    if (!next || (device.cloneClearedAt && next.receivedAt < device.cloneClearedAt)) return false;
    const opened = await openReport(next.signed, device);
    return opened.ok && (opened.value.previous ?? previous) < previous;
  }

  private async flag(device: DeviceRecord, report: ArrivedReport, reason: string): Promise<string> {
    const now = new Date();
    await this.devices.update(device.id, { clonedAt: now, cloneReason: reason });
    await this.history.stopVouching(device.id, now);
    const { hostname } = device;
    const details = { hostname, reportedAs: storable(report.machine?.hostname ?? hostname), reason };
    await this.audit.record({ actor: SYSTEM, action: 'device.cloned', subject: device.id, details });
    return reason;
  }
}
