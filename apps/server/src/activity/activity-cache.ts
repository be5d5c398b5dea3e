// Keeps each device's rows in memory, since no total can be kept ahead for every choice of devices. It knows nothing of
// labels or policies. Every reading first drops what any replica has changed, so it never gives a stale answer.
// A replica keeps only what it was asked about, and only while it is asked.
import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Database, Log, reasonOf, Recurring } from '../platform/index.js';
import { PACKED, since, unpack, type PackedRows } from './packed-rows.js';

/** The devices that do not fit are read from the database each time. */
const CAPACITY_BYTES = 384 * 2 ** 20;
/** In one query and one turn of the event loop, so that polls are answered between two. */
const BATCH = { devices: 1000, rows: 200_000 };
const REFRESH_EVERY_MS = 60_000;
/** After the last reading. An administrator who asks each day finds the rows in memory. */
const KEPT_FOR_MS = 26 * 3_600_000;

/** Each device's rows. */
export type DeviceRows = PackedRows[][];

/** With an estimate for the objects around the numbers. */
function bytesOf(rows: readonly PackedRows[]): number {
  return rows.reduce(
    (sum, { account, extension, words }) =>
      sum + 300 + 2 * (account.length + extension.length) + words.byteLength,
    100,
  );
}

@Injectable()
export class ActivityCache {
  private readonly refreshes = new Recurring((stopping) => this.refresh(stopping));
  /** By each device's `position`. */
  private readonly kept = new Map<number, PackedRows[]>();
  /** Those that were kept until their rows changed. */
  private readonly dropped = new Set<number>();
  private bytes = 0;
  /** What is kept has every change up to this `sequence`. Replaced whole, so a query can tell that it was overtaken. */
  private upTo = { sequence: 0, oldestDay: 0 };
  private askedAt = 0;

  constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.refreshes.startAfter(REFRESH_EVERY_MS);
  }

  onApplicationShutdown(): Promise<void> {
    return this.refreshes.stop();
  }

  /** The rows of these devices, in their order, a batch at a time. */
  async *of(positions: readonly number[]): AsyncGenerator<DeviceRows> {
    this.askedAt = performance.now();
    await this.dropChanged();
    yield* this.read(positions);
  }

  /** The database reads the next batch while this one is loaded or used. */
  private async *read(positions: readonly number[]): AsyncGenerator<DeviceRows> {
    const start = (from: number): Promise<DeviceRows | null> => {
      const batch = this.batchOf(positions.slice(from, from + BATCH.devices));
      // It is not awaited if the caller stops.
      batch.catch(() => {});
      return batch;
    };
    let coming = start(0);
    for (let from = 0; from < positions.length; from += BATCH.devices) {
      const current = coming;
      coming = start(from + BATCH.devices);
      const batch = await current;
      if (batch) yield batch;
      else yield* this.halvesOf(positions.slice(from, from + BATCH.devices));
      await setImmediate();
    }
  }

  private async *halvesOf(positions: number[]): AsyncGenerator<DeviceRows> {
    const middle = positions.length >> 1;
    for (const half of [positions.slice(0, middle), positions.slice(middle)]) {
      const batch = await this.batchOf(half);
      if (batch) yield batch;
      else yield* this.halvesOf(half);
    }
  }

  /** Null if they have too many rows for one query. */
  private async batchOf(positions: number[]): Promise<DeviceRows | null> {
    const missing = new Map<number, PackedRows[]>();
    const batch = positions.map((position) => {
      let rows = this.kept.get(position);
      if (!rows) missing.set(position, (rows = []));
      return rows;
    });
    return missing.size === 0 || (await this.load(missing)) ? batch : null;
  }

  /** Adds to each device's empty list. False if they have too many rows for one query. */
  private async load(batch: Map<number, PackedRows[]>): Promise<boolean> {
    const { upTo } = this;
    const positions = [...batch.keys()];
    const limit = positions.length > 1 ? BATCH.rows : null;
    // OFFSET keeps the planner to one look-up for each device.
    const found = await this.database.scan(() =>
      this.database.manager.query<
        { position: number; account: string; extension: string; rows: number; packed: string }[]
      >(
        `SELECT position, account, extension, count(*) AS rows, ${PACKED} AS packed FROM (
           SELECT position, own.* FROM devices, LATERAL (
             SELECT subject_id, day, account, extension, count, first_at, last_at, turn, cut_short
             FROM activity WHERE device_id = devices.id OFFSET 0) own
           WHERE position = ANY ($1) LIMIT $2
         ) asked GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`,
        [positions, limit],
      ),
    );
    if (found.reduce((sum, { rows }) => sum + rows, 0) === limit) return false;
    for (const { position, account, extension, packed } of found)
      batch.get(position)?.push({ account, extension, words: unpack(packed) });
    // A change that was dropped meanwhile may be missing from these, and would not be dropped again.
    if (upTo === this.upTo) for (const [position, rows] of batch) this.keep(position, rows);
    return true;
  }

  private keep(position: number, rows: PackedRows[]): void {
    const bytes = bytesOf(rows);
    this.dropped.delete(position);
    if (this.kept.has(position) || this.bytes + bytes > CAPACITY_BYTES) return;
    this.kept.set(position, rows);
    this.bytes += bytes;
  }

  private async dropChanged(): Promise<void> {
    const { upTo } = this;
    const wasEmpty = this.kept.size === 0;
    const [{ sequence, oldestDay, changed }] = await this.database.scan(() =>
      this.database.manager.query<[{ sequence: number; oldestDay: number; changed: number[] }]>(
        `SELECT coalesce((SELECT max(sequence) FROM activity), 0) AS sequence,
           coalesce((SELECT min(day) FROM activity), 0) AS "oldestDay",
           to_json(ARRAY(SELECT position FROM devices
             WHERE id = ANY (ARRAY(SELECT DISTINCT device_id FROM activity WHERE sequence > $1)))) AS changed`,
        [wasEmpty ? Number.MAX_SAFE_INTEGER : upTo.sequence],
      ),
    );
    if (sequence === upTo.sequence && oldestDay === upTo.oldestDay) return;
    // A database that went back in time leaves no sequence behind.
    if (wasEmpty || sequence < upTo.sequence) this.clear();
    // Neither does pruning, which takes whole days.
    else if (oldestDay > upTo.oldestDay) await this.dropBefore(oldestDay);
    for (const position of changed) {
      const rows = this.kept.get(position);
      if (!rows) continue;
      this.bytes -= bytesOf(rows);
      this.kept.delete(position);
      this.dropped.add(position);
    }
    // Of two calls at once, the one that saw less may end last. The next then only drops some devices again.
    this.upTo = { sequence, oldestDay };
  }

  /** The loop also meets the devices that are kept while it pauses. */
  private async dropBefore(day: number): Promise<void> {
    let done = 0;
    for (const [position, rows] of this.kept) {
      const later = rows.map((each) => since(each, day));
      this.kept.set(position, later);
      this.bytes += bytesOf(later) - bytesOf(rows);
      if (++done % BATCH.devices === 0) await setImmediate();
    }
  }

  private clear(): void {
    this.kept.clear();
    this.bytes = 0;
  }

  /** Reads changed devices again, so that nobody waits for more than the last minute's uploads. */
  private async refresh(stopping: AbortSignal): Promise<number> {
    if (performance.now() - this.askedAt > KEPT_FOR_MS) {
      this.clear();
      this.dropped.clear();
    }
    if (this.kept.size + this.dropped.size === 0) return REFRESH_EVERY_MS;
    try {
      await this.dropChanged();
      for await (const _batch of this.read([...this.dropped])) if (stopping.aborted) break;
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot read activity ahead; trying again later');
    }
    return REFRESH_EVERY_MS;
  }
}
