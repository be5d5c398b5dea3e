import { groupBy, type PolicyRef } from '@lockstep/model';
import type { Span } from '@lockstep/reporting';
import type { PublicKey } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { ReportArchive } from '../../archive/index.js';
import { Database, inMs } from '../../platform/index.js';
import { REACH_MS, type DatedReport } from './report-runs.js';

/** When the report that began an observation arrived. */
const ARRIVED = 'starts_ms + coalesce((cover -> 0 ->> 3)::bigint, 0)';

export interface Signatory {
  publicKey: PublicKey;
  ephemeral: boolean;
  /** When it was flagged as cloned. */
  flagged: number[];
}

@Injectable()
export class EvidenceRepository {
  constructor(
    private readonly database: Database,
    private readonly archive: ReportArchive,
  ) {}

  /** Undefined for one that this server did not make. */
  async signedRevision({ name, revision, digest }: PolicyRef): Promise<string | undefined> {
    const [row] = await this.database.manager.query<{ signed: string }[]>(
      'SELECT signed FROM revisions WHERE name = $1 AND revision = $2::bigint AND digest = $3',
      [name, revision, digest],
    );
    return row?.signed;
  }

  /** Each device's reports that may bear on the period, whatever its clock said, and those around them. In order. */
  async datesOf(devices: readonly string[], { from, to }: Span): Promise<Map<string, DatedReport[]>> {
    const dates = await this.archive.dates(
      devices.map((deviceId) => ({ deviceId, from: from - REACH_MS, to })),
    );
    const rows = await this.database.manager.query<(Span & { id: string })[]>(
      `SELECT device_id AS id, ${ARRIVED} AS "from", reported_ms AS "to" FROM observations
       WHERE device_id = ANY($1) AND facts ->> 'doubt' = 'wrong-clock'`,
      [devices],
    );
    const wrongClocks = groupBy(rows, ({ id }) => id);
    return new Map(
      devices.map((id, index) => {
        const wrong = wrongClocks.get(id) ?? [];
        const isDoubted = (time: number): boolean =>
          wrong.some((span) => span.from <= time && time <= span.to);
        return [id, (dates[index] ?? []).map((each) => ({ ...each, doubted: isDoubted(each.receivedMs) }))];
      }),
    );
  }

  async signatories(devices: readonly string[]): Promise<Map<string, Signatory>> {
    const rows = await this.database.manager.query<(Signatory & { id: string })[]>(
      `SELECT id, public_key AS "publicKey", ephemeral,
         to_json(ARRAY(SELECT ${inMs('at')} FROM audit_events WHERE subject = devices.id::text AND action = 'device.cloned')) AS flagged
       FROM devices WHERE id = ANY($1)`,
      [devices],
    );
    return new Map(rows.map(({ id, ...signatory }) => [id, signatory]));
  }
}
