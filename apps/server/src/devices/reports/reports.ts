// Takes reports in: many devices' calls in one transaction.
import {
  afterSpending,
  agentRoutes,
  MAX_REPORT_BATCH_BYTES,
  SERVER_ALLOWANCE,
  waitMs,
} from '@lockstep/protocol';
import { Controller, Injectable } from '@nestjs/common';
import {
  ApiProblem,
  Batcher,
  ConcurrencyLimit,
  Database,
  Serves,
  type Answer,
  type Call,
  type Caller,
} from '../../platform/index.js';
import { Pools } from '../pools/pools.js';
import { deviceCloned, deviceRevoked, noSuchDevice } from '../records/device-problems.js';
import type { Arrival, DeviceRecord, DeviceRow } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { Clones } from './clones.js';
import { bytesOf, Delivery, type Receipt, type Sent } from './delivery.js';
import { ReportStore } from './report-store.js';
import { ReportRepository, type NewState } from './report.repository.js';

const KIB = 1024;
/** In bytes, of which a report counts as at least 2 KiB: 128 reports in a batch, and 16,384 waiting for each writer. */
const RULES = {
  what: 'reports waiting',
  size: 256 * KIB,
  // A batch costs a dozen statements however few reports it has. A lone report never waits.
  lingerMs: 100,
  capacity: 32 * KIB * KIB,
  weightOf: (sent: Sent): number => Math.max(bytesOf(sent), sent.reports.length * 2 * KIB),
  keyOf: ({ id }: Sent): string => id,
};
/** Enough to keep the thread pool busy, and few enough that other calls are served between them. */
const VERIFYING_AT_ONCE = 16;

@Injectable()
export class Reports {
  // Two, so that one verifies while the database writes the other's. Each takes half of the ids.
  private readonly low = new Batcher((batch: Sent[]) => this.take(batch), RULES);
  private readonly high = new Batcher((batch: Sent[]) => this.take(batch), RULES);
  private readonly verifying = new ConcurrencyLimit('reports waiting', VERIFYING_AT_ONCE, Infinity);

  constructor(
    private readonly database: Database,
    private readonly devices: DeviceRepository,
    private readonly records: ReportRepository,
    private readonly store: ReportStore,
    private readonly clones: Clones,
    private readonly pools: Pools,
  ) {}

  /**
   * Answers only once the reports are committed. One bad report does not hold up the others. A cloned device's
   * are all turned away, so they wait on each machine, and the original's arrive once the flag is cleared.
   */
  async receive(sent: Sent, caller: Caller): Promise<Receipt> {
    const outcome = await (sent.id < '8' ? this.low : this.high).ask(sent, caller);
    // Outside the transaction, which must commit a clone flag and other devices' reports.
    if (outcome instanceof ApiProblem) throw outcome;
    return outcome;
  }

  private take(batch: Sent[]): Promise<(Receipt | ApiProblem)[]> {
    return this.database.transaction(async () => {
      const held = await this.devices.lockAll(batch.map(({ id }) => id));
      const now = Date.now();
      const opened = await Promise.all(
        batch.map((sent) => this.verifying.run(() => open(sent, held.get(sent.id), now))),
      );
      await this.fetchStates(opened.filter((each) => each instanceof Delivery));

      const outcomes: (Receipt | ApiProblem)[] = [];
      const accepted = new Map<Arrival, Receipt>();
      const states: NewState[] = [];
      const rows = new Map<string, Partial<DeviceRow>>();
      for (const delivery of opened) {
        if (delivery instanceof ApiProblem) {
          outcomes.push(delivery);
          continue;
        }
        const { device, sent, bytes } = delivery;
        const allowanceFullMs = afterSpending(
          SERVER_ALLOWANCE,
          device.allowanceFullMs,
          now,
          bytes,
          sent.reports.length,
        );
        rows.set(device.id, { id: device.id, allowanceFullMs });
        const missing = delivery.missing();
        if (missing.length > 0) {
          outcomes.push({ missing, results: [] });
          continue;
        }
        const { arrival, newStates, results } = delivery.read();
        const receipt = { missing, results };
        const cloned = await this.clones.notice(device, arrival.reports);
        outcomes.push(cloned ? deviceCloned(cloned) : receipt);
        if (cloned || arrival.reports.length === 0) continue;
        accepted.set(arrival, receipt);
        states.push(...newStates);
      }
      await this.records.addStates(states);
      for (const row of await this.store.put([...accepted.keys()]))
        rows.set(row.id, { ...rows.get(row.id), ...row });
      await this.devices.updateAll([...rows.values()]);
      for (const [{ device, reports }, receipt] of accepted) {
        if (await this.pools.retireIfSynced(device, reports)) receipt.retired = true;
      }
      return outcomes;
    });
  }

  /** Gives each delivery the stored states that it needs. It looks only among that device's own. */
  private async fetchStates(deliveries: Delivery[]): Promise<void> {
    const found = await this.records.states(
      deliveries.flatMap((each) => each.toFetch().map((hash) => ({ deviceId: each.device.id, hash }))),
    );
    for (const each of deliveries) each.addFetched(found.get(each.device.id)?.values() ?? []);
  }
}

async function open(
  sent: Sent,
  device: DeviceRecord | undefined,
  now: number,
): Promise<Delivery | ApiProblem> {
  if (!device) return noSuchDevice(sent.id);
  if (device.revokedAt) return deviceRevoked(device.revokedAt);
  if (device.cloneReason) return deviceCloned(device.cloneReason);
  const seconds = Math.ceil(waitMs(SERVER_ALLOWANCE, device.allowanceFullMs, now) / 1000);
  return seconds > 0 ? tooManyReports(seconds) : Delivery.open(device, sent);
}

function tooManyReports(retryAfterSeconds: number): ApiProblem {
  const detail =
    "This device has sent more reports than the server takes from one device. They stay queued, and go out later. Look for a program that keeps rewriting a user's settings, or that calls sync without a pause.";
  return Object.assign(new ApiProblem('rate-limited', detail), { retryAfterSeconds });
}

/** Room for the JSON around the reports. */
const ENVELOPE_BYTES = 4096;

@Controller()
export class ReportsController {
  constructor(private readonly reports: Reports) {}

  @Serves(agentRoutes.report, { maxBytes: MAX_REPORT_BATCH_BYTES + ENVELOPE_BYTES, anyText: true })
  report({ body, caller, request }: Call<typeof agentRoutes.report>): Answer<typeof agentRoutes.report> {
    return this.reports.receive({ id: caller, reports: body.reports, states: body.states ?? [] }, request);
  }
}
