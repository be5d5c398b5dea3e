// A device's changes of lock state, as pure functions of its reports.
import { LOCK_NAMES, mapLocks, SILENCE_MS, type Locks } from '@lockstep/model';
import type { Report } from '@lockstep/trust';
import { storable } from '../../platform/index.js';
import type { DeviceRecord } from '../records/device.entity.js';
import { timeOf } from '../reports/report-summary.js';
import type { LockChangeRow } from './lock-change.entity.js';

type Occasion = Pick<LockChangeRow, 'cause' | 'at' | 'receivedAt' | 'reportCounter'>;

/** Continues a device's history from where its row leaves it. */
export class Timeline {
  readonly added: LockChangeRow[] = [];
  private locks: Locks | null;
  private reportedAt: Date | null;
  private until: Date | null;

  constructor(private readonly device: DeviceRecord) {
    this.locks = device.reported?.locks ?? null;
    this.reportedAt = device.reportedAt;
    this.until = device.historyUntil;
  }

  /** What the device's row must keep once `added` is stored. */
  get end(): Pick<DeviceRecord, 'changeCount' | 'historyUntil'> {
    return { changeCount: this.device.changeCount + this.added.length, historyUntil: this.until };
  }

  /** Silence lies between the times when reports were made, so reports that waited out an outage leave none. */
  report(report: Report, receivedAt: Date): void {
    const at = timeOf(report, receivedAt);
    this.waitUntil(at);
    this.reportedAt = at;
    this.move(report.locks, { cause: 'report', at, receivedAt, reportCounter: report.counter });
  }

  /** The lapse since the last report. It is never stored ahead of the next one, which may yet cover the time. */
  close(now: Date): void {
    const { revokedAt } = this.device;
    this.waitUntil(revokedAt ?? now);
    if (revokedAt) this.lapse('revocation', revokedAt, 'An administrator revoked the device.');
  }

  private waitUntil(time: Date): void {
    if (!this.reportedAt) return;
    const silentAt = new Date(this.reportedAt.getTime() + SILENCE_MS);
    if (silentAt <= time)
      this.lapse('silence', silentAt, `No report since ${this.reportedAt.toISOString()}.`);
  }

  private lapse(cause: Occasion['cause'], at: Date, reason: string): void {
    if (!this.locks) return;
    const locks: Locks = mapLocks(() => ({ state: 'unknown', basis: null, reason }));
    this.move(locks, { cause, at, receivedAt: null, reportCounter: null });
  }

  private move(locks: Locks, occasion: Occasion): void {
    const at = this.until && this.until > occasion.at ? this.until : occasion.at;
    for (const lock of LOCK_NAMES) {
      const [was, { state, basis, reason }] = [this.locks?.[lock], locks[lock]];
      if (was?.state === state && was.basis === basis) continue;
      this.added.push({
        ...occasion,
        at,
        deviceId: this.device.id,
        number: this.end.changeCount + 1,
        lock,
        state,
        basis,
        reason: storable(reason),
        before: was ? { state: was.state, basis: was.basis } : null,
      });
    }
    this.locks = locks;
    this.until = at;
  }
}
