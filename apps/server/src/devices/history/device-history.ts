import type { LockChange } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import type { Arrival, DeviceRecord } from '../records/device.entity.js';
import type { LockChangeRow } from './lock-change.entity.js';
import { LockChangeRepository } from './lock-change.repository.js';
import { endedAt, observe } from './observation.js';
import { ObservationRepository } from './observation.repository.js';
import { Timeline } from './timeline.js';

type Numbered = LockChange & { number: number };

@Injectable()
export class LockHistory {
  constructor(
    private readonly changes: LockChangeRepository,
    private readonly observations: ObservationRepository,
  ) {}

  /** The caller writes each device's result to its row. */
  async record(arrivals: readonly Arrival[], receivedAt: Date): Promise<Map<string, Timeline['end']>> {
    const timelines = arrivals.map(({ device, reports }) => {
      const timeline = new Timeline(device);
      for (const report of reports) timeline.report(report, receivedAt);
      return { id: device.id, timeline };
    });
    await this.changes.add(timelines.flatMap(({ timeline }) => timeline.added));
    const last = await this.observations.last(timelines.map(({ id }) => id));
    await this.observations.put(
      arrivals.map(({ device: { id, enrolledAt }, reports }) => [
        id,
        observe(last.get(id), reports, {
          enrolledMs: enrolledAt.getTime(),
          receivedMs: receivedAt.getTime(),
        }),
      ]),
    );
    return new Map(timelines.map(({ id, timeline }) => [id, timeline.end]));
  }

  /** The device's last report vouches for no time after `at`. The caller holds its row. */
  async stopVouching(device: string, at: Date): Promise<void> {
    const last = (await this.observations.last([device])).get(device);
    if (last) await this.observations.put([[device, [endedAt(last, at.getTime())]]]);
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
