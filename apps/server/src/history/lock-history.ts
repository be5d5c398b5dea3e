import type { LockChange } from '@lockstep/protocol';
import type { Report } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import type { DeviceRecord } from '../devices/device.entity.js';
import { LockChangeRepository } from './lock-change.repository.js';
import { Timeline } from './timeline.js';

@Injectable()
export class LockHistory {
  constructor(private readonly changes: LockChangeRepository) {}

  /** The caller holds the device's row, and writes the result to it. */
  async record(device: DeviceRecord, reports: Report[], receivedAt: Date): Promise<Timeline['end']> {
    const timeline = new Timeline(device);
    for (const report of reports) timeline.report(report, receivedAt);
    await this.changes.add(timeline.added);
    return timeline.end;
  }

  /** Oldest first: the stored changes, and then the lapse since the last report. */
  async after(
    device: DeviceRecord,
    position: number,
    take: number,
  ): Promise<(LockChange & { number: number })[]> {
    const last = position + take;
    const stored = await this.changes.between(device.id, position + 1, Math.min(last, device.changeCount));
    const timeline = new Timeline(device);
    timeline.close(new Date());
    const lapse = timeline.added.filter(({ number }) => number > position && number <= last);
    return [...stored, ...lapse].map(({ at, receivedAt, ...change }) => ({
      ...change,
      at: at.toISOString(),
      receivedAt: receivedAt?.toISOString() ?? null,
    }));
  }

  /** Newest first. */
  async latest(device: DeviceRecord, count: number): Promise<LockChange[]> {
    const changes = await this.after(device, Math.max(device.changeCount - count, 0), Infinity);
    return changes.slice(-count).reverse();
  }
}
