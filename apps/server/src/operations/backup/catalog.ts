// What a database holds, from PostgreSQL's own catalog, so that a backup follows every migration.
import pg from 'pg';
import type { EntityManager } from 'typeorm';

/** TypeORM's record of the migrations. A restore makes it by running them. */
export const MIGRATIONS_TABLE = 'migrations';

/** Selects this schema's relations, except those of PostgreSQL extensions, which make their own. */
const OURS = `relnamespace = to_regnamespace(quote_ident(current_schema()))
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')`;

export const quoted = pg.escapeIdentifier;

export interface Table {
  name: string;
  columns: { name: string; type: string }[];
}

export async function namesOf(manager: EntityManager, kind: 'table' | 'sequence'): Promise<string[]> {
  const rows = await manager.query<{ relname: string }[]>(
    `SELECT relname FROM pg_class WHERE ${OURS} AND relkind = ANY($1) AND NOT relispartition ORDER BY relname`,
    [kind === 'table' ? ['r', 'p'] : ['S']],
  );
  return rows.map(({ relname }) => relname);
}

/** Those with data to copy, without the columns that PostgreSQL computes. */
export async function tablesOf(manager: EntityManager): Promise<Table[]> {
  const tables: Table[] = [];
  for (const name of await namesOf(manager, 'table')) {
    const columns = await manager.query<Table['columns']>(
      `SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute
       WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`,
      [quoted(name)],
    );
    if (name !== MIGRATIONS_TABLE) tables.push({ name, columns });
  }
  return tables;
}

/** `table` is quoted already. */
export function foreignKeysOf(
  manager: EntityManager,
): Promise<{ table: string; name: string; definition: string }[]> {
  return manager.query(
    `SELECT conrelid::regclass::text AS table, conname AS name, pg_get_constraintdef(pg_constraint.oid) AS definition
     FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid WHERE contype = 'f' AND conparentid = 0 AND ${OURS}`,
  );
}

/** The columns that refer to a table. Their names are quoted already. */
export function foreignKeysTo(
  manager: EntityManager,
  table: string,
): Promise<{ table: string; column: string }[]> {
  return manager.query(
    `SELECT conrelid::regclass::text AS table, quote_ident(attname) AS column
     FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
     WHERE confrelid = $1::regclass ORDER BY 1`,
    [table],
  );
}

/** Whether a table was rewritten since the transaction's snapshot, in which it would then look empty. */
export async function wasRewritten(manager: EntityManager): Promise<boolean> {
  const rows = await manager.query<unknown[]>(
    `SELECT FROM pg_class WHERE ${OURS} AND relkind = 'r' AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid)`,
  );
  return rows.length > 0;
}

/** One text form for every value, and no time limit, whatever the server's or the role's defaults. */
export async function normaliseSession(manager: EntityManager): Promise<void> {
  await manager.query(
    `SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC;
     SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
     SET LOCAL idle_in_transaction_session_timeout = 0`,
  );
}
