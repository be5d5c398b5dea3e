// The time that the programs and PostgreSQL see. A recording is replayed at its own date, so that no lease,
// token or report in it ever grows old.
import { join } from 'node:path';
import { sql } from '../../support/postgres.js';

export interface Clock {
  /** Variables that set a Node program's clock. */
  env: Record<string, string>;
  /** The same time as an SQL expression. */
  sql: string;
}

const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, 'clock.cjs'))}`;

/** With the clock stopped, every duration and timestamp in a reply is the same on each run. */
export function stoppedAt(time: string): Clock {
  return {
    env: { NODE_OPTIONS, TEST_CLOCK_STOPPED_AT: String(Date.parse(time)) },
    sql: `timestamptz '${time}'`,
  };
}

export function runningFrom(time: string): Clock {
  const shift = Date.parse(time) - Date.now();
  return {
    env: { NODE_OPTIONS, TEST_CLOCK_SHIFT: String(shift) },
    sql: `pg_catalog.clock_timestamp() + ${shift / 1000} * interval '1 second'`,
  };
}

/** Later connections find these functions before PostgreSQL's own. `CURRENT_TIMESTAMP` cannot be replaced so. */
export async function setDatabaseClock(url: string, clock: Clock): Promise<void> {
  const functions = ['now', 'clock_timestamp', 'statement_timestamp', 'transaction_timestamp'].map(
    (name) =>
      `CREATE FUNCTION test_clock.${name}() RETURNS timestamptz LANGUAGE sql AS $$ SELECT ${clock.sql} $$;`,
  );
  await sql(
    url,
    `CREATE SCHEMA test_clock; ${functions.join('\n')}
     ALTER DATABASE ${new URL(url).pathname.slice(1)} SET search_path = public, test_clock, pg_catalog`,
  );
}
