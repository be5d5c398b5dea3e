// Reads a whole database as of one moment.
import type { Writable } from 'node:stream';
import { LockstepError } from '@lockstep/model';
import { VERSION } from '@lockstep/protocol';
import { AuditRepository } from '../../audit/index.js';
import { KeyRepository, type MasterKeys } from '../../keys/index.js';
import type { Database } from '../../platform/index.js';
import { masterKeyOf } from './backup-key.js';
import {
  MIGRATIONS_TABLE,
  namesOf,
  normaliseSession,
  quoted,
  tablesOf,
  wasRewritten,
  type Table,
} from './catalog.js';
import { KIND, writeFrames, type Frame, type Header, type OpenBackup, type Row } from './frames.js';

/** A row may hold megabytes, so the number fetched at once follows the size of the last ones. */
const FRAME_BYTES = 1024 * 1024;
const MAX_FETCH = 1000;

/** Gives a table's next rows, at most `take`, each as `textOfRow` makes it. It gives none only at the end. */
export type RowSource = (take: number) => Promise<{ row: string }[]>;

/** In one transaction. On PostgreSQL others may write meanwhile, and only a migration waits. */
export function withSnapshot<T>(database: Database, use: (backup: OpenBackup) => Promise<T>): Promise<T> {
  return database.transaction(async () => {
    const { manager } = database;
    await manager.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
    await normaliseSession(manager);
    const { header, tables } = await describe(database);
    await manager.query(`LOCK ${tables.map(({ name }) => quoted(name)).join()} IN ACCESS SHARE MODE`);
    if (await wasRewritten(manager))
      throw new LockstepError('schema-changed', 'A migration ran just as the backup began. Try again.');
    return use({ header, frames: framesOf(database, tables, (table) => rowsByCursor(database, table)) });
  });
}

/** In the transaction that begins the snapshot. */
export async function describe(database: Database): Promise<{ header: Header; tables: Table[] }> {
  const sealed = await sealedKeyOf(database);
  const [{ now, migrations }] = await database.manager.query<[{ now: Date; migrations: string[] }]>(
    `SELECT now(), array_agg(name::text ORDER BY id) AS migrations FROM ${MIGRATIONS_TABLE}`,
  );
  const header = { ...KIND, version: VERSION, takenAt: now.toISOString(), migrations, sealed };
  return { header, tables: await tablesOf(database.manager) };
}

/** No byte leaves before its audit event is committed, unless the database is a standby. */
export async function writeBackup(
  database: Database,
  keys: MasterKeys,
  actor: string,
  out: Writable,
  snapshot = withSnapshot,
): Promise<void> {
  await masterKeyOf({ sealed: await sealedKeyOf(database) }, keys);
  const [{ writable }] = await database.manager.query<[{ writable: boolean }]>(
    "SELECT current_setting('transaction_read_only') = 'off' AS writable",
  );
  const event = { actor, action: 'database.backed-up', subject: 'database', details: {} };
  if (writable) await new AuditRepository(database).record(event);
  await snapshot(database, async (backup) =>
    writeFrames(backup, await masterKeyOf(backup.header, keys), out),
  );
}

export async function sealedKeyOf(database: Database): Promise<string> {
  const isOurs = (await namesOf(database.manager, 'table')).includes('key_sets');
  const keys = isOurs ? await new KeyRepository(database).newest() : undefined;
  if (!keys) throw new LockstepError('no-database', 'No Lockstep server has used this database.');
  return keys.sealedSigner;
}

export async function* framesOf(
  { manager }: Database,
  tables: Table[],
  sourceOf: (table: Table) => RowSource,
): AsyncGenerator<Frame> {
  for (const table of tables) {
    const columns = table.columns.map(({ name }) => name);
    for await (const rows of inFrames(sourceOf(table))) yield { table: table.name, columns, rows };
  }
  // A sequence is outside every snapshot. Read last, it is past each value that a row holds.
  for (const sequence of await namesOf(manager, 'sequence')) {
    if (sequence === `${MIGRATIONS_TABLE}_id_seq`) continue;
    const [state] = await manager.query<[{ value: string; called: boolean }]>(
      `SELECT last_value::text AS value, is_called AS called FROM ${quoted(sequence)}`,
    );
    yield { sequence, ...state };
  }
}

/** SQL for the table's row that is called `own`, as a JSON list of texts. */
export function textOfRow({ columns }: Table): string {
  return `to_json(ARRAY[${columns.map(({ name }) => `own.${quoted(name)}::text`).join()}])::text`;
}

function rowsByCursor({ manager }: Database, table: Table): RowSource {
  let declared: Promise<unknown> | undefined;
  return async (take) => {
    await (declared ??= manager.query(
      `DECLARE backup NO SCROLL CURSOR FOR SELECT ${textOfRow(table)} AS row FROM ${quoted(table.name)} own`,
    ));
    const rows = await manager.query<{ row: string }[]>(`FETCH ${take} FROM backup`);
    if (rows.length === 0) await manager.query('CLOSE backup');
    return rows;
  };
}

async function* inFrames(source: RowSource): AsyncGenerator<Row[]> {
  let rows: Row[] = [];
  for (let [take, bytes] = [1, 0]; ;) {
    const fetched = await source(take);
    if (fetched.length === 0) break;
    let size = 0;
    for (const { row } of fetched) {
      rows.push(JSON.parse(row) as Row);
      [size, bytes] = [size + row.length, bytes + row.length];
      if (bytes < FRAME_BYTES) continue;
      yield rows;
      [rows, bytes] = [[], 0];
    }
    take = Math.min(take * 4, Math.ceil((fetched.length * FRAME_BYTES) / size), MAX_FETCH);
  }
  if (rows.length > 0) yield rows;
}
