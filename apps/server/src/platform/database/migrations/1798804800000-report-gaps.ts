// Gives observations their gaps, and finds those in the reports that are stored already. It imports nothing of the
// product, whose types move on.
import type { MigrationInterface, QueryRunner } from 'typeorm';

const DEVICES_AT_ONCE = 20;
const REPORTS_AT_ONCE = 50;

/**
 * Decoding every report would take hours for a large fleet. A queue drops reports only while they wait, so its gap ends
 * in the first report of a delivery that is late or has more behind it. A restore's ends in the first report after it.
 */
const CANDIDATES = `
SELECT device_id AS device, counter, before, before_at AS "from",
  CASE WHEN at < before_at THEN received_at ELSE at END AS "to"
FROM (
  SELECT device_id, counter, received_at, least(made_at, received_at) AS at,
    lag(counter) OVER chain AS before, lag(least(made_at, received_at)) OVER chain AS before_at,
    lag(received_at) OVER chain AS before_received, lead(received_at) OVER chain AS after_received
  FROM reports WHERE device_id = ANY($1) WINDOW chain AS (PARTITION BY device_id ORDER BY counter)
) chained
WHERE received_at <> before_received AND (
  received_at > at + interval '1 minute' OR after_received < received_at + interval '1 minute'
  OR EXISTS (SELECT FROM restores WHERE resumed_at BETWEEN before_received AND received_at))
ORDER BY device_id, counter`;

interface Candidate {
  device: string;
  counter: number;
  before: number;
  from: Date;
  to: Date;
}

export class ReportGaps1798804800000 implements MigrationInterface {
  async up({ manager }: QueryRunner): Promise<void> {
    await manager.query(`ALTER TABLE observations ADD gaps json NOT NULL DEFAULT '[]'`);
    const devices = await manager.query<{ id: string }[]>('SELECT id FROM devices');
    while (devices.length > 0) {
      const ids = devices.splice(-DEVICES_AT_ONCE).map(({ id }) => id);
      const candidates = await manager.query<Candidate[]>(CANDIDATES, [ids]);
      while (candidates.length > 0) await markGaps(manager, candidates.splice(0, REPORTS_AT_ONCE));
    }
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE observations DROP gaps');
  }
}

async function markGaps(manager: QueryRunner['manager'], candidates: Candidate[]): Promise<void> {
  const reports = await manager.query<{ signed: string }[]>(
    `SELECT signed FROM unnest($1::uuid[], $2::bigint[]) WITH ORDINALITY asked (device_id, counter, place)
     JOIN reports USING (device_id, counter) ORDER BY place`,
    [candidates.map(({ device }) => device), candidates.map(({ counter }) => counter)],
  );
  for (const [index, { device, before, from, to }] of candidates.entries()) {
    if ((previousOf(reports[index]?.signed ?? '') ?? before) === before) continue;
    await manager.query(
      `UPDATE observations SET gaps = (gaps::jsonb || jsonb_build_array(jsonb_build_array($2::bigint, $3::bigint)))::json
       WHERE device_id = $1 AND ends_ms > $2 AND starts_ms < $3`,
      [device, from.getTime(), to.getTime()],
    );
  }
}

/** The signature was checked when the report arrived. */
function previousOf(signed: string): number | undefined {
  try {
    const payload = Buffer.from(signed.split('.')[1] ?? '', 'base64url').toString();
    return (JSON.parse(payload) as { previous?: number }).previous;
  } catch {
    return undefined;
  }
}
