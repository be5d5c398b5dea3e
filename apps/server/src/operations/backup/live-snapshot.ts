// A snapshot of the embedded database that does not hold its one connection.
//
// Its transactions run one after another, so a row belongs to the snapshot if an earlier transaction wrote it. When
// such a row is changed or deleted, a trigger keeps its text, under the place (`ctid`) that it had. Each row of the
// snapshot is thus either still in its place or kept, and a table can be read by place, in many short transactions.
import { randomBytes } from 'node:crypto';
import { ApiProblem, type Database } from '../../platform/index.js';
import { normaliseSession, quoted, type Table } from './catalog.js';
import type { OpenBackup } from './frames.js';
import { describe, framesOf, textOfRow, type RowSource } from './snapshot.js';

const SCHEMA_PREFIX = 'lockstep_snapshot_';
const PAGES_AT_ONCE = 64;
/** A row has only the low 32 bits of its transaction's number, so they must not wrap during a backup. */
const LAST_TRANSACTION = 2 ** 32 - 2 ** 24;

interface Snapshot {
  /** Holds the kept rows, and the triggers' function. */
  schema: string;
  /** SQL for whether `row` was written before the snapshot. */
  isEarlier: (row: string) => string;
}

/** Others may read and write meanwhile. It takes room on disk only for the rows that they change. */
export async function withLiveSnapshot<T>(
  database: Database,
  use: (backup: OpenBackup) => Promise<T>,
): Promise<T> {
  const { header, tables, snapshot } = await database.transaction(async () => {
    const described = await describe(database);
    return { ...described, snapshot: await begin(database, described.tables) };
  });
  try {
    return await use({
      header,
      frames: framesOf(database, tables, (table) => rowsByPlace(database, snapshot, table)),
    });
  } finally {
    await database.manager.query(`DROP SCHEMA ${snapshot.schema} CASCADE`);
  }
}

/** Removes what a server left when it stopped during a backup. */
export async function dropLiveSnapshots({ manager }: Database): Promise<void> {
  const left = await manager.query<{ name: string }[]>(
    'SELECT nspname AS name FROM pg_namespace WHERE starts_with(nspname, $1)',
    [SCHEMA_PREFIX],
  );
  for (const { name } of left) await manager.query(`DROP SCHEMA ${quoted(name)} CASCADE`);
}

async function begin({ manager }: Database, tables: Table[]): Promise<Snapshot> {
  const [{ own }] = await manager.query<[{ own: number }]>(
    'SELECT pg_current_xact_id()::text::bigint AS own',
  );
  if (own > LAST_TRANSACTION) {
    throw new ApiProblem(
      'unavailable',
      'This embedded database has run too many transactions to be backed up while it serves. Stop the server, run "lockstep backup --direct", and restore that into a new folder.',
    );
  }
  const schema = SCHEMA_PREFIX + randomBytes(8).toString('hex');
  const isEarlier = (row: string): string => `${row}.xmin::text::bigint < ${own}`;
  const triggers = tables.map(
    ({ name }) => `CREATE TRIGGER ${schema} AFTER UPDATE OR DELETE ON ${quoted(name)} FOR EACH ROW
      WHEN (${isEarlier('OLD')}) EXECUTE FUNCTION ${schema}.keep()`,
  );
  await manager.query(
    `CREATE SCHEMA ${schema};
     CREATE TABLE ${schema}.kept (source oid, place tid, whole text NOT NULL, PRIMARY KEY (source, place));
     CREATE FUNCTION ${schema}.keep() RETURNS trigger LANGUAGE plpgsql AS $$
     BEGIN
       INSERT INTO ${schema}.kept VALUES (TG_RELID, OLD.ctid, OLD::text);
       RETURN NULL;
     END $$;
     ${triggers.join(';')}`,
  );
  return { schema, isEarlier };
}

/** Lists the places in a few pages at a time, and then reads as many of those rows as are asked for. */
function rowsByPlace(database: Database, { schema, isEarlier }: Snapshot, table: Table): RowSource {
  const name = quoted(table.name);
  const query = <Row>(sql: string, ...values: unknown[]): Promise<Row[]> =>
    database.indexed(async () => {
      await normaliseSession(database.manager);
      return database.manager.query<Row[]>(sql, [name, ...values]);
    });
  const inPlace = `FROM ${name} own WHERE ctid BETWEEN $2 AND $3 AND ${isEarlier('own')}`;
  const kept = `FROM ${schema}.kept WHERE source = $1::regclass AND place BETWEEN $2 AND $3`;
  let places: string[] = [];
  let page = 0;
  return async (take) => {
    while (places.length === 0) {
      // A vacuum may cut empty pages off the table's end, and kept rows may have been in those.
      const [next] = await query<{ more: boolean; places: string[] }>(
        `SELECT pg_relation_size($1::regclass) > $4::bigint * current_setting('block_size')::int
             OR EXISTS (SELECT FROM ${schema}.kept WHERE source = $1::regclass AND place >= $2) AS more,
           ARRAY(SELECT place::text FROM (SELECT ctid AS place ${inPlace} UNION ALL SELECT place ${kept}) found
             ORDER BY found.place) AS places`,
        `(${page},0)`,
        `(${page + PAGES_AT_ONCE},0)`,
        page,
      );
      if (!next?.more) return [];
      [places, page] = [next.places, page + PAGES_AT_ONCE];
    }
    const some = places.splice(0, take);
    const rows = await query<{ row: string }>(
      `SELECT ${textOfRow(table)} AS row ${inPlace} UNION ALL
       SELECT ${textOfRow(table)} FROM (SELECT whole::${name} AS typed ${kept} OFFSET 0) old, LATERAL (SELECT (typed).*) own`,
      some[0],
      some.at(-1),
    );
    if (rows.length !== some.length)
      throw new Error(`The snapshot of ${table.name} changed while it was read.`);
    return rows;
  };
}
