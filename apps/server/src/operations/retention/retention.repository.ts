import { SILENCE_MS } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Column, Entity, LessThan, MoreThan, PrimaryColumn } from 'typeorm';
import { ReportPruner } from '../../archive/index.js';
import { Database } from '../../platform/index.js';
import { foreignKeysTo } from '../backup/catalog.js';

/** One row: the time before which history was deleted. Raising the retention later brings none of it back. */
@Entity('retention')
export class RetentionRow {
  @PrimaryColumn('integer') id!: number;
  @Column('timestamptz', { name: 'pruned_before' }) prunedBefore!: Date;
}

/** How many of a table's pages, of 8 KiB each, one transaction reads. A device takes many other rows with it. */
const PAGES = { history: 256, devices: 8 };
/** A report of one moment counts the pools of the day before it. */
const POOLS_COUNT_FOR_MS = 86_400_000;
/** These have a retention of their own, and totals that must match their rows. */
const ACTIVITY_TABLES = ['activity', 'activity_shares', 'client_sessions'];

/** How many rows one step deleted, by table. */
export type Pruned = Record<string, number>;

@Injectable()
export class RetentionRepository {
  constructor(
    private readonly database: Database,
    private readonly reports: ReportPruner,
  ) {}

  async prunedBefore(): Promise<number> {
    return (await this.database.manager.findOneByOrFail(RetentionRow, { id: 1 })).prunedBefore.getTime();
  }

  /** False if another replica has done so already. */
  async lowerMark(to: Date): Promise<boolean> {
    const moved = await this.database.manager.update(
      RetentionRow,
      { prunedBefore: MoreThan(to) },
      { prunedBefore: to },
    );
    return moved.affected === 1;
  }

  /** Deletes what says nothing of any time from `boundary` on, and yields after each batch. */
  async *prune(boundary: Date): AsyncGenerator<Pruned> {
    await this.database.manager.update(
      RetentionRow,
      { prunedBefore: LessThan(boundary) },
      { prunedBefore: boundary },
    );
    yield* this.reports.prune(new Date(boundary.getTime() - SILENCE_MS));
    // The last observation that starts before the boundary stays: it gives the device's state there.
    yield* this.remove(
      'observations',
      `ends_ms < $1 AND ${hasLater('observations', 'number', 'starts_ms <= $1')}`,
      boundary.getTime(),
    );
    yield* this.remove(
      'device_proofs',
      `reported_at < $1 AND ${hasLater('device_proofs', 'counter', 'reported_at <= $1')}`,
      boundary,
    );
    yield* this.removeEphemeral(new Date(boundary.getTime() - POOLS_COUNT_FOR_MS));
  }

  private remove(table: string, condition: string, value: Date | number): AsyncGenerator<Pruned> {
    return this.sweep(table, PAGES.history, async (here) => {
      const [, count] = await this.database.manager.query<[unknown, number]>(
        `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM ${table} aged WHERE ${here} AND ${condition} FOR UPDATE SKIP LOCKED))`,
        [value],
      );
      return { [table]: count };
    });
  }

  /** Deletes the ephemeral devices that retired before `before`, and their rows in every table that refers to devices. */
  private async *removeEphemeral(before: Date): AsyncGenerator<Pruned> {
    const references = await foreignKeysTo(this.database.manager, 'devices');
    const hasActivity = ACTIVITY_TABLES.map(
      (table) => `(SELECT true FROM ${table} WHERE device_id = aged.id LIMIT 1)`,
    );
    yield* this.sweep('devices', PAGES.devices, async (here) => {
      const { manager } = this.database;
      const devices = await manager.query<{ id: string }[]>(
        `SELECT id FROM devices aged WHERE ${here} AND ephemeral AND retired_at < $1
           AND coalesce(${hasActivity.join()}) IS NULL FOR UPDATE SKIP LOCKED`,
        [before],
      );
      const deleted: Pruned = {};
      if (devices.length === 0) return deleted;
      for (const { table, column } of [...references, { table: 'devices', column: 'id' }]) {
        [, deleted[table]] = await manager.query<[unknown, number]>(
          `DELETE FROM ${table} WHERE ${column} = ANY($1)`,
          [devices.map(({ id }) => id)],
        );
      }
      return deleted;
    });
  }

  /**
   * Goes through a table once, in the order of its pages, with a transaction for each few. `step` gets the SQL that
   * selects their rows. A row that moves meanwhile, or that someone holds, is left for the next time.
   */
  private async *sweep(
    table: string,
    pages: number,
    step: (here: string) => Promise<Pruned>,
  ): AsyncGenerator<Pruned> {
    for (const here of await this.database.pageRanges(table, pages))
      yield await this.database.indexed(() => step(here));
  }
}

/** A subquery with a LIMIT, which the planner cannot turn into a join that reads the whole table at each step. */
function hasLater(table: string, order: string, condition: string): string {
  return `(SELECT true FROM ${table} WHERE device_id = aged.device_id AND ${order} > aged.${order} AND ${condition}
    ORDER BY ${order} LIMIT 1)`;
}
