import type { MigrationInterface, QueryRunner } from 'typeorm';

// PostgreSQL cannot take apart `json` that escapes a NUL, so the backfill defuses every \u first.
const TABLES = String.raw`
ALTER TABLE devices DROP lock_states, ADD lock_summary text;
UPDATE devices SET lock_summary = (
  SELECT string_agg(concat_ws(':', locks -> name ->> 'state', locks -> name ->> 'basis'), ' ' ORDER BY place)
  FROM (SELECT CAST(replace(CAST(reported AS text), '\u', '\n') AS json) -> 'locks' AS locks) report,
    unnest(ARRAY['sandbox', 'domains', 'readPaths', 'failIfUnavailable']) WITH ORDINALITY AS lock (name, place))
WHERE reported IS NOT NULL;

ALTER TABLE findings ADD common_id text COLLATE "C";
UPDATE findings SET common_id =
  left(encode(sha256(convert_to(concat(effect, ' ', value, chr(10), key), 'UTF8')), 'hex'), 16);
ALTER TABLE findings ALTER common_id SET NOT NULL;
CREATE INDEX findings_common ON findings (common_id, device_id);

CREATE TABLE fleet_samples (
  at timestamptz PRIMARY KEY,
  compliant integer NOT NULL,
  non_compliant integer NOT NULL,
  exempt integer NOT NULL,
  unknown integer NOT NULL
);
`;

export class Overview1798192133000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('The overview is not reverted: restore a backup instead.'));
  }
}
