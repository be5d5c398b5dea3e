// Fills an empty database from a backup.
import { LockstepError } from '@lockstep/model';
import { MigrationExecutor, type EntityManager } from 'typeorm';
import { migrate, MIGRATIONS, type Database } from '../../platform/index.js';
import { foreignKeysOf, namesOf, normaliseSession, quoted, tablesOf, type Table } from './catalog.js';
import { fromNewerRelease, type Frame, type Header, type OpenBackup } from './frames.js';

export function requireKnownSchema({ migrations, version }: Header): void {
  if (migrations.some((name) => !MIGRATIONS.some((known) => known.name === name)))
    throw fromNewerRelease(version);
}

/**
 * Makes the schema as the backup had it, loads the rows, and migrates from there. It returns the number of rows.
 * The caller's transaction undoes it all on a failure, and a server that starts meanwhile waits for it.
 */
export async function load(database: Database, { header, frames }: OpenBackup): Promise<number> {
  requireKnownSchema(header);
  const { manager } = database;
  await normaliseSession(manager);
  await database.lock('schema');
  await requireEmpty(database);
  const executor = new MigrationExecutor(manager.dataSource, manager.queryRunner);
  const all = await executor.getPendingMigrations();
  for (const name of header.migrations)
    for (const migration of all.filter((each) => each.name === name))
      await executor.executeMigration(migration);

  // Only a superuser may switch foreign keys off, so they are made again, which also checks them.
  const [tables, foreignKeys] = [await tablesOf(manager), await foreignKeysOf(manager)];
  for (const { table, name } of foreignKeys)
    await manager.query(`ALTER TABLE ${table} DROP CONSTRAINT ${quoted(name)}`);
  for (const { name } of tables)
    await manager.query(`ALTER TABLE ${quoted(name)} DISABLE TRIGGER USER; DELETE FROM ${quoted(name)}`);
  let rows = 0;
  for await (const frame of frames) rows += await store(manager, tables, frame);
  for (const { name } of tables)
    await manager.query(`ALTER TABLE ${quoted(name)} ENABLE TRIGGER USER; ANALYZE ${quoted(name)}`);
  for (const { table, name, definition } of foreignKeys)
    await manager.query(`ALTER TABLE ${table} ADD CONSTRAINT ${quoted(name)} ${definition}`);

  await migrate(database);
  return rows;
}

async function requireEmpty({ manager, kind }: Database): Promise<void> {
  const { length } = await namesOf(manager, 'table');
  if (length === 0) return;
  throw new LockstepError(
    'database-not-empty',
    kind === 'embedded'
      ? 'The data folder has a database already. Set LOCKSTEP_DATA_DIR to a new folder.'
      : `The database at DATABASE_URL has ${length} table(s) already. Create an empty one, and start no server on it first.`,
  );
}

async function store(manager: EntityManager, tables: Table[], frame: Frame): Promise<number> {
  if ('sequence' in frame) {
    const { sequence, value, called } = frame;
    await manager.query('SELECT setval($1::regclass, $2, $3)', [quoted(sequence), value, called]);
    return 0;
  }
  const known = tables.find(({ name }) => name === frame.table)?.columns;
  const values = frame.columns.map((column, index) => {
    const type = known?.find(({ name }) => name === column)?.type;
    if (type) return `(value ->> ${index})::${type}`;
    throw new LockstepError(
      'schema-changed',
      `The backup has ${frame.table}.${column}, which no migration makes. Drop it from the original and back up again.`,
    );
  });
  await manager.query(
    `INSERT INTO ${quoted(frame.table)} (${frame.columns.map(quoted).join()}) OVERRIDING SYSTEM VALUE
     SELECT ${values.join()} FROM jsonb_array_elements($1::jsonb)`,
    [JSON.stringify(frame.rows)],
  );
  return frame.rows.length;
}
