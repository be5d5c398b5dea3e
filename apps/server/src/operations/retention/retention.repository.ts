import { SILENCE_MS } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { Column, Entity, LessThan, MoreThan, PrimaryColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** One row: the time before which history was deleted. Raising the retention later brings none of it back. */
@Entity('retention')
export class RetentionRow {
  @PrimaryColumn('integer') id!: number;
  @Column('timestamptz', { name: 'pruned_before' }) prunedBefore!: Date;
}

const BATCH = 5000;

/** How many rows one step deleted, by table. */
export type Pruned = Record<string, number>;

@Injectable()
export class RetentionRepository {
  constructor(private readonly database: Database) {}

  async prunedBefore(): Promise<number> {
    return (await this.database.manager.findOneByOrFail(RetentionRow, { id: 1 })).prunedBefore.getTime();
  }

  /** When the oldest report that is kept arrived. */
  async oldestReport(): Promise<number | null> {
    const [{ at }] = await this.database.manager.query<[{ at: Date | null }]>(
      'SELECT min(received_at) AS at FROM reports',
    );
    return at && at.getTime();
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
    yield* this.remove('reports', 'received_at < $1', new Date(boundary.getTime() - SILENCE_MS));
    // The last observation that starts before the boundary stays: it gives the device's state there.
    yield* this.remove(
      'observations',
      `ends_ms < $1 AND EXISTS (SELECT FROM observations later WHERE later.device_id = aged.device_id
         AND later.number > aged.number AND later.starts_ms <= $1)`,
      boundary.getTime(),
    );
    yield* this.remove(
      'device_proofs',
      `reported_at < $1 AND EXISTS (SELECT FROM device_proofs later WHERE later.device_id = aged.device_id
         AND later.counter > aged.counter AND later.reported_at <= $1)`,
      boundary,
    );
  }

  /** Rows that a report or another replica holds are left for the next time. */
  private async *remove(table: string, condition: string, value: Date | number): AsyncGenerator<Pruned> {
    for (let count = BATCH; count === BATCH;) {
      [, count] = await this.database.manager.query<[unknown, number]>(
        `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM ${table} aged WHERE ${condition} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))`,
        [value],
      );
      yield { [table]: count };
    }
  }
}
