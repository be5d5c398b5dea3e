import { deviceState, storable } from '@lockstep/model';
import type { Placement } from '@lockstep/reporting';
import { failedProofs, reportedFacts, type Report } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database, ServerConfig } from '../../platform/index.js';
import type { AlertState, ArrivedReport, DeviceRecord, DeviceRow } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { afterReport, afterSilence, type Raised } from './alert-rules.js';
import { AlertRepository, type NewAlert } from './alert.repository.js';

const DEVICES_AT_ONCE = 500;

/** Raises devices' alerts in the transaction that changes what was said of them, so each is raised exactly once. */
@Injectable()
export class DeviceAlerts {
  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly devices: DeviceRepository,
    private readonly records: AlertRepository,
  ) {}

  /** With no destination nothing is raised, so a fault that still stands is announced once there is one. */
  get isOn(): boolean {
    return this.config.webhook !== undefined || this.config.slack !== undefined;
  }

  /** Judges each of a device's new reports in turn. It reads and writes nothing: the caller stores both results. */
  judge(
    device: DeviceRecord,
    reports: readonly (ArrivedReport & { behindSince?: number | undefined })[],
    placements: readonly Placement[],
  ): { alertState: AlertState | null; alerts: NewAlert[] } {
    let { alertState } = device;
    const alerts: NewAlert[] = [];
    // An ephemeral device reports once, so nothing could ever close its alert.
    if (!this.isOn || device.ephemeral) return { alertState, alerts };
    for (const [index, report] of reports.entries()) {
      const { at, wrongClock } = placements[index] as Placement;
      const { behindSince: since, incidents, machine, policy } = report;
      const facts = reportedFacts({ ...report, ...(wrongClock && { wrongClock }) });
      const state = deviceState({ ...facts, behind: since === undefined ? undefined : { since } }, at);
      const [failed] = failedProofs(report);
      const proofFailure = failed ? `The proof failed on ${failed.runtime}: ${failed.reason ?? ''}` : null;
      const step = afterReport(alertState, { at, state, proofFailure, incidents });
      alertState = step.state;
      for (const raised of step.raised)
        alerts.push(alertOf(raised, { ...device, hostname: storable((machine ?? device).hostname) }, policy));
    }
    return { alertState, alerts };
  }

  /** Raises `device.silent` for a batch of the devices that were last heard from after `heardAfter`. False if it raised none. */
  async noticeSilence(heardAfter: Date, now: number): Promise<boolean> {
    const { silentMs } = this.config;
    const ids = await this.records.newlySilent(heardAfter, new Date(now - silentMs), DEVICES_AT_ONCE);
    if (ids.length === 0) return false;
    return this.database.transaction(async () => {
      const rows: Partial<DeviceRow>[] = [];
      const alerts: NewAlert[] = [];
      for (const device of (await this.devices.lockAll(ids)).values()) {
        const { id, reported, alertState, revokedAt, clonedAt } = device;
        const reportedAt = Number(device.reportedAt);
        const { hidden } = deviceState({ ...reportedFacts(reported), reportedAt }, now);
        // A report, a revocation or another replica may have come first.
        if (hidden?.cause !== 'silent' || alertState?.silent || revokedAt || clonedAt) continue;
        const { state, raised } = afterSilence(alertState, reportedAt + silentMs, hidden.message);
        rows.push({ id, alertState: state });
        alerts.push(...raised.map((each) => alertOf(each, device, reported?.policy ?? null)));
      }
      await this.devices.updateAll(rows);
      await this.records.add(alerts.sort((a, b) => Number(a.at) - Number(b.at)));
      return rows.length > 0;
    });
  }
}

function alertOf(
  { type, at, ...said }: Raised,
  { id, hostname, owner, labels }: DeviceRecord,
  policy: Report['policy'],
): NewAlert {
  return { type, at: new Date(at), data: { device: id, hostname, owner, labels, policy, ...said } };
}
