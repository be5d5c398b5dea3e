// Moves each device's older reports from rows of their own into packs, about a week to a pack.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { datedProofs, statesNamedBy, type RuntimeProof } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database } from '../platform/index.js';
import { ReportPackRow } from './archive.entity.js';
import { plainReports } from './report-archive.js';
import { pack, unpack, type ArchivedReport } from './report-pack.js';

const DAY_MS = 86_400_000;
/** A device's newest report, and every report of the last day, stay in `reports`. Other queries rely on that. */
const PLAIN_MS = DAY_MS;
/** A pack is pruned whole, so a report may outlast the retention by this long. */
const SPAN_MS = 7 * DAY_MS;
/** These bound how long one pack holds the event loop, or the embedded database. */
const [MAX_REPORTS, MAX_BYTES] = [1000, 8 * 1024 * 1024];
const DEVICES_AT_ONCE = 1000;
const [FIRST_ID, LAST_ID] = ['00000000-0000-0000-0000-000000000000', 'ffffffff-ffff-ffff-ffff-ffffffffffff'];

/** A later run of the same proofs with the same results: when its report counts from, and when each proof ran. */
export type Rerun = [reportedMs: number, ranAt: string[]];

interface StoredProofs {
  counter: number;
  reportedAt: Date;
  proofs: RuntimeProof[];
  reruns: Rerun[] | null;
}

/** Any number may run at once, and stop at any moment: a pack replaces its rows in one transaction, or not at all. */
@Injectable()
export class ReportPacker {
  constructor(private readonly database: Database) {}

  /**
   * Packs all that is due at `nowMs`. After each step it yields how many reports that packed. A device that cannot
   * be packed keeps its rows, and goes to `onFault`.
   */
  async *packAll(nowMs: number, onFault: (deviceId: string, error: unknown) => void): AsyncGenerator<number> {
    // Replicas start at different devices, so that they share the work.
    const start = randomUUID();
    for (const [from, to] of [
      [start, LAST_ID],
      [FIRST_ID, start],
    ] as const) {
      for (let after: string | undefined = from; after !== undefined;) {
        const devices = await this.survey(after, to, nowMs);
        for (const { id } of devices.filter(({ due }) => due)) {
          try {
            for (let count; (count = await this.packOldest(id, nowMs)) > 0;) yield count;
          } catch (error) {
            // Throws if the fault is the database's, and not this device's.
            await this.database.ping();
            onFault(id, error);
          }
        }
        after = devices[DEVICES_AT_ONCE - 1]?.id;
        yield 0;
      }
    }
  }

  /** A page of devices. Each costs one look at its oldest plain report. */
  private survey(after: string, to: string, nowMs: number): Promise<{ id: string; due: boolean | null }[]> {
    return this.database.manager.query(
      `SELECT id, (SELECT counter < report_counter AND received_at NOT BETWEEN $3 AND $4 FROM reports
         WHERE device_id = id ORDER BY counter LIMIT 1) AS due
       FROM devices WHERE id > $1 AND id <= $2 ORDER BY id LIMIT ${DEVICES_AT_ONCE}`,
      [after, to, ...notDue(nowMs)],
    );
  }

  /** Makes one pack, if one is due. Nothing is locked while it compresses. */
  private async packOldest(deviceId: string, nowMs: number): Promise<number> {
    const older = `device_id = $1 AND counter < (SELECT report_counter FROM devices WHERE id = $1)
      AND (SELECT received_at NOT BETWEEN $2 AND $3 FROM reports WHERE device_id = $1 ORDER BY counter LIMIT 1)`;
    const reports = firstWeekOf(
      await this.database.manager.query<ArchivedReport[]>(plainReports(older, MAX_REPORTS, MAX_BYTES), [
        deviceId,
        ...notDue(nowMs),
      ]),
      nowMs,
    );
    if (reports.length === 0) return 0;
    const packed = await pack(reports);
    if (!isDeepStrictEqual(await unpack(packed), reports))
      throw new Error('Its pack does not give back the same reports.');
    const row: ReportPackRow = {
      deviceId,
      firstCounter: (reports[0] as ArchivedReport).counter,
      lastCounter: (reports.at(-1) as ArchivedReport).counter,
      datedMs: Math.min(...reports.flatMap(({ madeMs, receivedMs }) => [madeMs, receivedMs])),
      receivedMs: Math.max(...reports.map(({ receivedMs }) => receivedMs)),
      count: reports.length,
      stateHashes: [...new Set(reports.flatMap(({ signed }) => statesNamedBy(signed)))],
      ...packed,
    };
    return this.database.transaction(() => this.replaceRows(row));
  }

  /** Zero if another replica, or the pruning, has taken one of the rows since they were read. */
  private async replaceRows(row: ReportPackRow): Promise<number> {
    const { manager } = this.database;
    const range = [row.deviceId, row.firstCounter, row.lastCounter];
    const own = 'FROM reports WHERE device_id = $1 AND counter BETWEEN $2 AND $3';
    const [{ held }] = await manager.query<[{ held: number }]>(
      `SELECT count(*) AS held FROM (SELECT ${own} FOR UPDATE SKIP LOCKED) locked`,
      range,
    );
    if (held !== row.count) return 0;
    await manager.insert(ReportPackRow, row);
    await manager.query(`DELETE ${own}`, range);
    await this.foldProofs(range);
    return held;
  }

  /** A device repeats its proofs daily. A row that differs from the one before only in its times becomes a rerun of it. */
  private async foldProofs(range: unknown[]): Promise<void> {
    const { manager } = this.database;
    const rows = await manager.query<StoredProofs[]>(
      `SELECT counter, reported_at AS "reportedAt", proofs, reruns FROM device_proofs
       WHERE device_id = $1 AND counter BETWEEN $2 AND $3 ORDER BY counter FOR UPDATE`,
      range,
    );
    const kept: StoredProofs[] = [];
    for (const row of rows) {
      const [first, ranAt] = [kept.at(-1), row.proofs.map((proof) => proof.ranAt)];
      const repeats =
        first &&
        first.reportedAt <= row.reportedAt &&
        isDeepStrictEqual(datedProofs({ ranAt }, first.proofs), row.proofs);
      if (repeats) (first.reruns ??= []).push([row.reportedAt.getTime(), ranAt]);
      else kept.push(row);
    }
    if (kept.length === rows.length) return;
    await manager.query(
      `WITH folded AS (
         DELETE FROM device_proofs WHERE device_id = $1 AND counter BETWEEN $2 AND $3 AND counter <> ALL ($4))
       UPDATE device_proofs own SET reruns = given.reruns FROM unnest($4::bigint[], $5::json[]) given (counter, reruns)
       WHERE device_id = $1 AND own.counter = ANY ($4) AND own.counter = given.counter AND given.reruns IS NOT NULL`,
      [
        ...range,
        kept.map(({ counter }) => counter),
        kept.map(({ reruns }) => reruns && JSON.stringify(reruns)),
      ],
    );
  }
}

/** A device is due when its oldest plain report arrived outside these times. One after them came by a wrong clock. */
function notDue(nowMs: number): [Date, Date] {
  return [new Date(nowMs - PLAIN_MS - SPAN_MS), new Date(nowMs + PLAIN_MS)];
}

/** The first of them, and as many more as arrived within a week of each other. */
function firstWeekOf(reports: ArchivedReport[], nowMs: number): ArchivedReport[] {
  let [earliest, latest] = [Infinity, -Infinity];
  const end = reports.findIndex(({ receivedMs }) => {
    [earliest, latest] = [Math.min(earliest, receivedMs), Math.max(latest, receivedMs)];
    return latest - earliest >= SPAN_MS || Math.abs(nowMs - receivedMs) <= PLAIN_MS;
  });
  return end < 0 ? reports : reports.slice(0, end);
}
