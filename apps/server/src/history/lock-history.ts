import type { LockChange } from '@lockstep/protocol';
import type { Report } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import type { DeviceRecord } from '../devices/device.entity.js';
import type { LockChangeRow } from './lock-change.entity.js';
import { LockChangeRepository } from './lock-change.repository.js';
import { observe } from './observation.js';
import { ObservationRepository } from './observation.repository.js';
import { Timeline } from './timeline.js';

type Numbered = LockChange & { number: number };

@Injectable()
export class LockHistory {
  constructor(
    private readonly changes: LockChangeRepository,
    private readonly observations: ObservationRepository,
  ) {}

  /** The caller holds the device's row, and writes the result to it. */
  async record(device: DeviceRecord, reports: Report[], receivedAt: Date): Promise<Timeline['end']> {
    const timeline = new Timeline(device);
    for (const report of reports) timeline.report(report, receivedAt);
    await this.changes.add(timeline.added);
    const times = { enrolledMs: device.enrolledAt.getTime(), receivedMs: receivedAt.getTime() };
    await this.observations.put(device.id, observe(await this.observations.last(device.id), reports, times));
    return timeline.end;
  }

  /** Oldest first: the stored changes, and then the lapse since the last report. */
  async after(device: DeviceRecord, position: number, take: number): Promise<Numbered[]> {
    const stored = position < device.changeCount ? await this.changes.after(device.id, position, take) : [];
    return withLapse(device, stored)
      .filter(({ number }) => number > position)
      .slice(0, take);
  }

  /** Newest first. */
  async latest(device: DeviceRecord, count: number): Promise<LockChange[]> {
    const stored = await this.changes.latest(device.id, count);
    return withLapse(device, stored.reverse()).slice(-count).reverse();
  }
}

/** Changes stored since the device's row was read are left out, so that the two agree. */
function withLapse(device: DeviceRecord, stored: LockChangeRow[]): Numbered[] {
  const timeline = new Timeline(device);
  timeline.close(new Date());
  return [...stored.filter(({ number }) => number <= device.changeCount), ...timeline.added].map(
    ({ at, receivedAt, ...change }) => ({
      ...change,
      at: at.toISOString(),
      receivedAt: receivedAt?.toISOString() ?? null,
    }),
  );
}
