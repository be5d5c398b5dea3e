// Takes devices' signed batches: limits each device's rate, verifies them, and stores many in one transaction.
import type { activityRoutes, ResponseOf } from '@lockstep/protocol';
import { verifyActivity } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import {
  deviceCloned,
  DeviceRepository,
  deviceRevoked,
  noSuchDevice,
  type Sender,
} from '../devices/index.js';
import { ApiProblem, Batcher, Clock, ConcurrencyLimit } from '../platform/index.js';
import { ActivityStore } from './activity-store.js';
import type { CounterRow } from './activity.entity.js';
import { datedEntries, type Entries } from './dating.js';
import { ActivityDays } from './days.js';

type Receipt = ResponseOf<typeof activityRoutes.send>;
type Opened = (Entries & CounterRow) | Receipt | ApiProblem;

interface Upload {
  id: string;
  signed: string;
}

const KIB = 1024;
const MIB = KIB * KIB;
/** In bytes, of which an upload counts as at least 2 KiB: 200 in a transaction, and 16,384 waiting. */
const RULES = {
  what: 'batches of activity waiting',
  size: 400 * KIB,
  capacity: 32 * MIB,
  weightOf: ({ signed }: Upload): number => Math.max(signed.length, 2 * KIB),
  keyOf: ({ id }: Upload): string => id,
};
const VERIFYING_AT_ONCE = 8;

/** What one device may send to one replica in a minute: 4 MiB, in at most 128 batches. */
const RATE = { windowMs: 60_000, bytes: 4 * MIB, leastBytes: 32 * KIB };

@Injectable()
export class ActivityUploads {
  private readonly batches = new Batcher((uploads: Upload[]) => this.take(uploads), RULES);
  private readonly verifying = new ConcurrencyLimit(RULES.what, VERIFYING_AT_ONCE, Infinity);
  private window = { endsAt: 0, bytes: new Map<string, number>() };

  constructor(
    private readonly devices: DeviceRepository,
    private readonly store: ActivityStore,
    private readonly days: ActivityDays,
    private readonly clock: Clock,
  ) {}

  /** Answers only once the batch is committed. */
  async receive(id: string, signed: string): Promise<Receipt> {
    this.limitRate(id, signed);
    const outcome = await this.batches.ask({ id, signed });
    if (outcome instanceof ApiProblem) throw outcome;
    return outcome;
  }

  private limitRate(id: string, signed: string): void {
    const now = performance.now();
    if (now >= this.window.endsAt) this.window = { endsAt: now + RATE.windowMs, bytes: new Map() };
    const bytes = (this.window.bytes.get(id) ?? 0) + Math.max(signed.length, RATE.leastBytes);
    this.window.bytes.set(id, bytes);
    if (bytes <= RATE.bytes) return;
    const seconds = Math.ceil((this.window.endsAt - now) / 1000);
    const detail = `This device has sent too much activity in the last minute. Send it again in ${seconds} seconds.`;
    throw Object.assign(new ApiProblem('rate-limited', detail), { retryAfterSeconds: seconds });
  }

  private async take(uploads: Upload[]): Promise<(Receipt | ApiProblem)[]> {
    const senders = await this.devices.senders(uploads.map(({ id }) => id));
    // Before the transaction, whose lock every replica waits for.
    const opened = await Promise.all(
      uploads.map((upload) => this.verifying.run(() => this.open(upload, senders.get(upload.id)))),
    );
    const verified = opened.filter((each) => 'counter' in each);
    const stored = verified.length > 0 ? await this.store.put(verified) : new Set<string>();
    return opened.map((each) =>
      'counter' in each ? { outcome: stored.has(each.deviceId) ? 'stored' : 'replayed' } : each,
    );
  }

  private async open({ id, signed }: Upload, device: Sender | undefined): Promise<Opened> {
    if (!device) return noSuchDevice(id);
    if (device.revokedAt) return deviceRevoked(device.revokedAt);
    if (device.cloneReason) return deviceCloned(device.cloneReason);
    const batch = await verifyActivity(signed, device);
    if (!batch.ok) return { outcome: 'refused', message: batch.message };
    const calendar = { nowMs: this.clock.bounds().latest.getTime(), oldestDay: this.days.oldest() };
    const entries = datedEntries(batch.value, device.enrolledAt, calendar);
    return { deviceId: id, counter: batch.value.counter, ...entries };
  }
}
