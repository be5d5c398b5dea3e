import type { MigrationInterface, QueryRunner } from 'typeorm';

// PostgreSQL cannot take apart `json` that escapes a NUL, so the backfill defuses every \u first.
const TABLES = String.raw`
ALTER TABLE devices ADD features text, ADD extensions_hash text, ADD extensions_omitted integer;
UPDATE devices SET
  lock_summary = replace(lock_summary, ':enforced', ':observed'),
  features = array_to_string(ARRAY(
    SELECT known FROM unnest(ARRAY['exceptions', 'codex', 'extensions']) known
    WHERE CAST(CAST(replace(CAST(reported AS text), '\u', '\n') AS json) -> 'features' AS jsonb) ? known), ' ')
FROM device_states WHERE device_id = id;

CREATE TABLE extensions (
  device_id uuid NOT NULL CONSTRAINT extensions_device REFERENCES devices (id),
  number integer NOT NULL,
  name text COLLATE "C" NOT NULL,
  kind text COLLATE "C" NOT NULL,
  state text COLLATE "C" NOT NULL,
  permitted boolean NOT NULL,
  account text COLLATE "C" NOT NULL,
  is_first boolean NOT NULL,
  program text,
  plugin text,
  scope text NOT NULL,
  file text NOT NULL,
  PRIMARY KEY (device_id, number)
);
CREATE INDEX extensions_by_name ON extensions (name, kind, state, permitted, account, device_id, is_first);
`;

const REASON =
  'This agent does not look at hooks and MCP servers, so it cannot vouch that every route is closed. Upgrade the agent.';

/**
 * What was stored as `enforced` had the older meaning, in which extensions did not count. The JSON is edited as text,
 * where a quote with no backslash before it cannot be part of a string. Signed reports are not touched.
 */
const BASES = String.raw`
UPDATE device_states SET reported = CAST(regexp_replace(CAST(reported AS text),
  '"basis":"enforced","reason":"([^"\\]|\\.)*"', '"basis":"observed","reason":"${REASON}"', 'g') AS json)
WHERE strpos(CAST(reported AS text), '"basis":"enforced"') > 0;

UPDATE observations SET facts = CAST(replace(CAST(facts AS text), '"basis":"enforced"', '"basis":"observed"') AS json)
WHERE strpos(CAST(facts AS text), '"basis":"enforced"') > 0;

UPDATE lock_changes SET
  basis = replace(basis, 'enforced', 'observed'),
  reason = CASE WHEN basis = 'enforced' THEN '${REASON}' ELSE reason END,
  before = CAST(replace(CAST(before AS text), '"enforced"', '"observed"') AS json)
WHERE basis = 'enforced' OR before ->> 'basis' = 'enforced';
`;

export class Extensions1798761600000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
    await runner.query(BASES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("The locks' bases are not reverted: restore a backup instead."));
  }
}
