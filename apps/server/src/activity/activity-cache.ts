// Keeps each device's rows in memory, since no total can be kept ahead for every choice of devices. It knows nothing of
// labels or policies. Every reading first drops what any replica has changed, so it never gives a stale answer.
import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Database, Log, reasonOf, Recurring } from '../platform/index.js';
import { PACKED, unpack, type PackedRows } from './packed-rows.js';

/** The devices that do not fit are read from the database each time. */
const CAPACITY_BYTES = 384 * 2 ** 20;
/** In one query and one turn of the event loop, so that polls are answered between two. */
const BATCH = { devices: 1000, rows: 200_000 };
const FILL_EVERY_MS = 60_000;

/** Each device's rows, by its `position`. */
export type DeviceRows = Map<number, PackedRows[]>;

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
  private readonly fillings = new Recurring((stopping) => this.fill(stopping));
  private readonly kept: DeviceRows = new Map();
  private bytes = 0;
  /** What is kept has every change up to this `sequence`. Replaced whole, so a query can tell that it was overtaken. */
  private upTo = { sequence: 0, oldestDay: 0 };
  private filledUpTo = this.upTo;

  constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.fillings.startAfter(0);
  }

  onApplicationShutdown(): Promise<void> {
    return this.fillings.stop();
  }

  /** The rows of these devices, in their order, a batch at a time. */
  async *of(positions: readonly number[]): AsyncGenerator<DeviceRows> {
    await this.dropChanged();
    for (let from = 0; from < positions.length; from += BATCH.devices) {
      yield* this.batchesOf(positions.slice(from, from + BATCH.devices));
      await setImmediate();
    }
  }

  private async *batchesOf(positions: number[]): AsyncGenerator<DeviceRows> {
    const batch: DeviceRows = new Map();
    const missing: number[] = [];
    for (const position of positions) {
      const rows = this.kept.get(position);
      if (!rows) missing.push(position);
      batch.set(position, rows ?? []);
    }
    if (missing.length === 0 || (await this.load(missing, batch))) {
      yield batch;
      return;
    }
    const half = positions.length >> 1;
    yield* this.batchesOf(positions.slice(0, half));
    yield* this.batchesOf(positions.slice(half));
  }

  /** Adds to each device's empty list in `batch`. False if they have too many rows for one query. */
  private async load(positions: number[], batch: DeviceRows): Promise<boolean> {
    const { upTo } = this;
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
    if (upTo === this.upTo) for (const position of positions) this.keep(position, batch.get(position) ?? []);
    return true;
  }

  private keep(position: number, rows: PackedRows[]): void {
    const bytes = bytesOf(rows);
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
    // Pruning leaves no sequence behind, and neither does a database that went back in time.
    if (wasEmpty || oldestDay > upTo.oldestDay || sequence < upTo.sequence) {
      this.kept.clear();
      this.bytes = 0;
    }
    for (const position of changed) {
      const rows = this.kept.get(position);
      if (rows) this.bytes -= bytesOf(rows);
      this.kept.delete(position);
    }
    // Of two calls at once, the one that saw less may end last. The next then only drops some devices again.
    this.upTo = { sequence, oldestDay };
  }

  /** Reads ahead, so that nobody waits for more than the last minute's uploads. */
  private async fill(stopping: AbortSignal): Promise<number> {
    try {
      await this.dropChanged();
      const { upTo } = this;
      if (upTo === this.filledUpTo) return FILL_EVERY_MS;
      const [{ positions }] = await this.database.manager.query<[{ positions: number[] }]>(
        'SELECT to_json(ARRAY(SELECT position FROM devices ORDER BY position DESC)) AS positions',
      );
      for await (const _batch of this.of(positions.filter((position) => !this.kept.has(position))))
        if (stopping.aborted || this.bytes > 0.95 * CAPACITY_BYTES) break;
      this.filledUpTo = upTo;
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot read activity ahead; trying again later');
    }
    return FILL_EVERY_MS;
  }
}
