// Deletes old reports and packs, and with them the states that no other report names.
import { groupBy } from '@lockstep/model';
import { statesNamedBy, type Reported } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database } from '../platform/index.js';
import { plainReports } from './report-archive.js';
import type { ArchivedReport } from './report-pack.js';

const [ROWS, PACKS, BYTES] = [2000, 25, 4 * 1024 * 1024];

interface Deleted {
  deviceId: string;
  /** When it arrived, as its table says that. */
  at: string;
  count: number;
  /** A plain report, if its device has any state. */
  signed?: string | null;
  hashes?: string[];
}

/** Each takes the oldest from `$1` until before `$2`. Rows that another replica holds are left to it. */
const PLAIN = `
  DELETE FROM reports own WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM (
      SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM (
        SELECT ctid, octet_length(signed) AS size FROM reports WHERE received_at >= $1 AND received_at < $2
        ORDER BY received_at LIMIT ${ROWS} FOR UPDATE SKIP LOCKED) oldest
    ) sized WHERE bytes_before < ${4 * BYTES}))
  RETURNING received_at, device_id AS "deviceId", 1 AS count,
    (SELECT signed FROM report_states WHERE device_id = own.device_id LIMIT 1)`;
const PACKED = `
  DELETE FROM report_packs WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM report_packs WHERE received_ms >= $1 AND received_ms < $2
    ORDER BY received_ms LIMIT ${PACKS} FOR UPDATE SKIP LOCKED))
  RETURNING received_ms, device_id AS "deviceId", count, state_hashes AS hashes`;

const IN_NO_PACK = 'NOT IN (SELECT unnest(state_hashes) FROM report_packs WHERE device_id = $1)';

@Injectable()
export class ReportPruner {
  constructor(private readonly database: Database) {}

  /** Deletes the reports that arrived before `before`, and the packs of no later one. Yields each transaction's counts. */
  async *prune(before: Date): AsyncGenerator<Record<string, number>> {
    yield* this.inSteps(PACKED, 'received_ms', '0', before.getTime());
    yield* this.inSteps(PLAIN, 'received_at', '-infinity', before);
  }

  /** Each step starts in the index where the last one ended, and so never walks over what is deleted already. */
  private async *inSteps(
    statement: string,
    column: string,
    start: string,
    end: Date | number,
  ): AsyncGenerator<Record<string, number>> {
    for (let from: string | undefined = start; from !== undefined;) {
      yield await this.database.indexed(async () => {
        const deleted = await this.database.manager.query<Deleted[]>(
          `WITH deleted AS (${statement}) SELECT *, (max(${column}) OVER ())::text AS at FROM deleted`,
          [from, end],
        );
        from = deleted[0]?.at;
        const reports = deleted.reduce((sum, { count }) => sum + count, 0);
        return { reports, report_states: await this.dropStates(deleted) };
      });
    }
  }

  private async dropStates(deleted: readonly Deleted[]): Promise<number> {
    const named = deleted.flatMap(({ deviceId, signed, hashes }) =>
      (hashes ?? (signed ? statesNamedBy(signed) : [])).map((hash) => ({ deviceId, hash })),
    );
    if (named.length === 0) return 0;
    const byDevice = groupBy(named, ({ deviceId }) => deviceId);
    // A report is taken under this lock, so none can come to name a state while it is being dropped.
    await this.database.manager.query(
      'SELECT FROM devices WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE',
      [[...byDevice.keys()]],
    );
    let dropped = 0;
    for (const [deviceId, own] of byDevice)
      dropped += await this.dropUnnamed(deviceId, [...new Set(own.map(({ hash }) => hash))]);
    return dropped;
  }

  private async dropUnnamed(deviceId: string, hashes: string[]): Promise<number> {
    const { manager } = this.database;
    const unpacked = await manager.query<{ hash: string }[]>(
      `SELECT hash FROM unnest($2::text[]) hash WHERE hash ${IN_NO_PACK}`,
      [deviceId, hashes],
    );
    const unnamed = new Set(unpacked.map(({ hash }) => hash));
    for (let [after, rows] = [-1, 8]; unnamed.size > 0; rows = Math.min(8 * rows, ROWS)) {
      const reports = await manager.query<ArchivedReport[]>(
        plainReports('device_id = $1 AND counter > $2', rows, BYTES),
        [deviceId, after],
      );
      if (reports.length === 0) break;
      for (const { signed } of reports) for (const hash of statesNamedBy(signed)) unnamed.delete(hash);
      after = (reports.at(-1) as ArchivedReport).counter;
    }
    if (unnamed.size === 0) return 0;
    // The packs again, since a plain report may have moved into one before it was read.
    const [dropped, count] = await manager.query<[{ hash: string }[], number]>(
      `DELETE FROM report_states WHERE device_id = $1 AND hash = ANY($2) AND hash ${IN_NO_PACK} RETURNING hash`,
      [deviceId, [...unnamed]],
    );
    if (count > 0)
      await this.forgetCurrent(
        deviceId,
        dropped.map(({ hash }) => hash),
      );
    return count;
  }

  /** The intake does not look for a state that `reported` names, so it must name none that is gone. */
  private async forgetCurrent(deviceId: string, dropped: string[]): Promise<void> {
    const { manager } = this.database;
    const [row] = await manager.query<{ reported: Reported }[]>(
      'SELECT reported FROM device_states WHERE device_id = $1',
      [deviceId],
    );
    if (!Object.values(row?.reported.states ?? {}).some((hash) => dropped.includes(hash))) return;
    await manager.query('UPDATE device_states SET reported = $2 WHERE device_id = $1', [
      deviceId,
      JSON.stringify({ ...row?.reported, states: {} }),
    ]);
  }
}
