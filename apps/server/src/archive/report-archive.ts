// Reads a device's signed reports wherever they rest: as rows of `reports`, or in packs. Each read is one statement,
// so a report that is being packed is seen exactly once.
import { groupBy } from '@lockstep/model';
import { MAX_REPORTS_PER_CALL } from '@lockstep/protocol';
import { statesNamedBy } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database, inMs } from '../platform/index.js';
import { unpack, unpackDates, type ArchivedReport, type Pack, type ReportDates } from './report-pack.js';

const ROWS = 200;
const BYTES = 4 * 1024 * 1024;
/** A search reads this many devices at a time, since each report may be large. */
const DEVICES_AT_ONCE = 100;
/** Reports that arrived together are judged together, so a reader needs a whole delivery and one more. */
const FOLLOWING = MAX_REPORTS_PER_CALL + 1;

const [MADE, RECEIVED] = [inMs('made_at'), inMs('received_at')];
const timeOf = (ms: string): string => `'epoch'::timestamptz + ${ms} * interval '1 ms'`;

/** SQL for the first rows of `reports` that meet `condition`, as `ArchivedReport`s: at least one, and about `bytes`. */
export function plainReports(condition: string, rows: number, bytes: number): string {
  return `SELECT counter, ${MADE} AS "madeMs", ${RECEIVED} AS "receivedMs", signed FROM (
      SELECT *, sum(octet_length(signed)) OVER (ORDER BY counter) - octet_length(signed) AS bytes_before
      FROM (SELECT * FROM reports WHERE ${condition} ORDER BY counter LIMIT ${rows}) candidates
    ) sized WHERE bytes_before < ${bytes} ORDER BY counter`;
}

/** One device's reports with counters from `first` to `last`, of those that arrived at `sinceMs` or later. */
export interface Wanted {
  deviceId: string;
  first?: number;
  last?: number;
  sinceMs?: number;
}

export interface DeviceSpan {
  deviceId: string;
  from: number;
  to: number;
}

type Stored<Packed, Plain> = { place: number } & (Packed | (Plain & { dates: null }));

@Injectable()
export class ReportArchive {
  constructor(private readonly database: Database) {}

  /** In order, a few megabytes at a time. */
  async *reports(wanted: Wanted): AsyncGenerator<ArchivedReport[]> {
    for (const waiting = [wanted]; waiting.length > 0;) {
      for await (const [, reports] of this.read(waiting.splice(0), ROWS)) {
        yield reports;
        const { counter } = reports.at(-1) as ArchivedReport;
        if (counter !== wanted.last) waiting.push({ ...wanted, first: counter + 1 });
      }
    }
  }

  /** For each, the first report that passes `test`, if any does. */
  async *find<Asked extends Wanted>(
    asked: readonly Asked[],
    test: (signed: string) => boolean = () => true,
  ): AsyncGenerator<[Asked, ArchivedReport]> {
    for (const waiting = [...asked]; waiting.length > 0;) {
      const some = waiting.splice(-DEVICES_AT_ONCE);
      for await (const [place, reports] of this.read(some, 1)) {
        const [wanted, { counter }] = [some[place] as Asked, reports.at(-1) as ArchivedReport];
        const report = reports.find(({ signed }) => test(signed));
        if (report) yield [wanted, report];
        else waiting.push({ ...wanted, first: counter + 1 });
      }
    }
  }

  /**
   * For each span, the dates of the device's reports that may bear on it, whatever its clock said, and of those
   * around them. In order.
   */
  async dates(spans: readonly DeviceSpan[]): Promise<ReportDates[][]> {
    if (spans.length === 0) return [];
    const rows = await this.database.manager.query<Stored<Pick<Pack, 'dates'>, ReportDates>[]>(
      `SELECT (place - 1)::int AS place, first AS counter, made AS "madeMs", received AS "receivedMs", dates
       FROM unnest($1::uuid[], $2::bigint[], $3::bigint[]) WITH ORDINALITY asked (id, from_ms, to_ms, place), LATERAL (
         WITH own AS (
           SELECT first_counter AS first, last_counter AS last, count, dated_ms AS made, received_ms AS received, dates
           FROM report_packs WHERE device_id = id
           UNION ALL SELECT counter, counter, 1, ${MADE}, ${RECEIVED}, NULL FROM reports WHERE device_id = id
         ), bearing AS (
           SELECT min(first) AS low, max(last) AS high FROM own WHERE received >= from_ms AND least(made, received) < to_ms
         )
         (SELECT own.*, 0 AS passed FROM own, bearing WHERE last < low ORDER BY last DESC LIMIT 1)
         UNION ALL SELECT own.*, 0 FROM own, bearing WHERE first BETWEEN low AND high
         UNION ALL SELECT own.*, sum(count) OVER (ORDER BY first) - count FROM own, bearing WHERE first > high
       ) near WHERE passed < ${FOLLOWING} ORDER BY place, first`,
      [spans.map(({ deviceId }) => deviceId), spans.map(({ from }) => from), spans.map(({ to }) => to)],
    );
    const near = spans.map((): ReportDates[] => []);
    for (const row of rows) near[row.place]?.push(...(row.dates ? unpackDates(row.dates) : [row]));
    // A pack comes whole, so it may bring more than was asked for.
    return near.map((reports, place) => {
      const { from, to } = spans[place] as DeviceSpan;
      const bears = ({ madeMs, receivedMs }: ReportDates): boolean =>
        receivedMs >= from && Math.min(madeMs, receivedMs) < to;
      const [low, high] = [reports.findIndex(bears), reports.findLastIndex(bears)];
      return low < 0 ? [] : reports.slice(Math.max(low - 1, 0), high + 1 + FOLLOWING);
    });
  }

  /** When the oldest report that is kept arrived. */
  async oldestArrival(): Promise<number | null> {
    const [{ plain, dates }] = await this.database.manager.query<
      [{ plain: number | null; dates: Buffer | null }]
    >(
      `SELECT (SELECT ${inMs('min(received_at)')} FROM reports) AS plain,
         (SELECT dates FROM report_packs ORDER BY received_ms LIMIT 1)`,
    );
    const packed = dates ? unpackDates(dates).map(({ receivedMs }) => receivedMs) : [];
    const oldest = Math.min(plain ?? Infinity, ...packed);
    return oldest === Infinity ? null : oldest;
  }

  /** The states that the device's reports from one counter to another name. It opens only the packs at the two ends. */
  async statesNamed(deviceId: string, first: number, last: number): Promise<Set<string>> {
    const [whole] = await this.database.manager.query<
      [{ low: number | null; high: number; hashes: string[] }]
    >(
      `WITH whole AS (SELECT first_counter, last_counter, state_hashes FROM report_packs
         WHERE device_id = $1 AND first_counter >= $2 AND last_counter <= $3)
       SELECT min(first_counter) AS low, max(last_counter) AS high,
         ARRAY(SELECT DISTINCT unnest(state_hashes) FROM whole) AS hashes FROM whole`,
      [deviceId, first, last],
    );
    const named = new Set(whole.hashes);
    const ends =
      whole.low === null
        ? [{ first, last }]
        : [
            { first, last: whole.low - 1 },
            { first: whole.high + 1, last },
          ];
    for (const end of ends) {
      for await (const reports of this.reports({ deviceId, ...end }))
        for (const { signed } of reports) for (const hash of statesNamedBy(signed)) named.add(hash);
    }
    return named;
  }

  /** The text of those of the device's states that are stored, by hash. */
  async states(deviceId: string, hashes: readonly string[]): Promise<Map<string, string>> {
    if (hashes.length === 0) return new Map();
    const rows = await this.database.manager.query<{ hash: string; state: string }[]>(
      'SELECT hash, state FROM report_states WHERE device_id = $1 AND hash = ANY($2)',
      [deviceId, hashes],
    );
    return new Map(rows.map(({ hash, state }) => [hash, state]));
  }

  /** For each, the first of what is wanted: from one pack, or else up to `rows` plain rows. One pack is open at a time. */
  private async *read(asked: readonly Wanted[], rows: number): AsyncGenerator<[number, ArchivedReport[]]> {
    const all = asked.map((each) => ({ first: 0, last: Number.MAX_SAFE_INTEGER, sinceMs: 0, ...each }));
    const plain = `device_id = id AND counter BETWEEN first AND last AND received_at >= ${timeOf('since_ms')}
      AND pack.dates IS NULL`;
    const found = await this.database.manager.query<Stored<Pack & { end: number }, ArchivedReport>[]>(
      `SELECT (place - 1)::int AS place, pack.*, plain.*
       FROM unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY asked (id, first, last, since_ms, place)
       LEFT JOIN LATERAL (SELECT last_counter AS "end", dates, packed FROM report_packs
         WHERE device_id = id AND last_counter >= first AND first_counter <= last AND received_ms >= since_ms
         ORDER BY last_counter LIMIT 1) pack ON true
       LEFT JOIN LATERAL (${plainReports(plain, rows, BYTES)}) plain ON true
       WHERE pack.dates IS NOT NULL OR counter IS NOT NULL ORDER BY place, counter`,
      (['deviceId', 'first', 'last', 'sinceMs'] as const).map((field) => all.map((each) => each[field])),
    );
    for (const [key, stored] of groupBy(found, (row) => String(row.place))) {
      const place = Number(key);
      const [row, wanted] = [stored[0], all[place] as Required<Wanted>];
      if (!row?.dates) {
        yield [place, stored as ArchivedReport[]];
        continue;
      }
      const reports = (await unpack(row)).filter(
        ({ counter, receivedMs }) =>
          wanted.first <= counter && counter <= wanted.last && receivedMs >= wanted.sinceMs,
      );
      if (reports.length > 0) yield [place, reports];
      else
        for await (const [, more] of this.read([{ ...wanted, first: row.end + 1 }], rows))
          yield [place, more];
    }
  }
}
