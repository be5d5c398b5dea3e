import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { lockFile, makeFolder, type FileLock } from '@lockstep/disk';
import { LockstepError } from '@lockstep/model';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { reasonOf, type Log } from '../../log.js';
import { Database } from '../database.js';
import { PoolClient } from '../pool-client.js';
import { DATABASE_OPTIONS, type Entities } from '../schema.js';
import { EmbeddedSocket } from './embedded-socket.js';
import { hasRoom } from './room.js';

/** PGlite has no background processes, so it neither checkpoints nor vacuums by itself. */
const UPKEEP = [
  { name: 'a checkpoint', everyMs: 60_000, run: (source: DataSource) => source.query('CHECKPOINT') },
  { name: 'a vacuum', everyMs: 3_600_000, run: vacuum },
];

/** Left by `lockstep move`, since a server on the old copy would serve old policies. */
export const MOVED_FILE = 'database.moved';

/** PGlite in the data folder, behind the real `pg` client. */
export async function openEmbedded(dataDir: string, entities: Entities, log: Log): Promise<Database> {
  const lock = await lockFolder(dataDir);
  if (existsSync(join(dataDir, MOVED_FILE))) {
    lock.release();
    throw new LockstepError(
      'cannot-start',
      `The database in ${dataDir} was moved to PostgreSQL: set DATABASE_URL. To go back to it as it was then, delete ${MOVED_FILE} there.`,
    );
  }
  // Loaded on demand: a server on PostgreSQL has no use for it.
  const { Supervisor } = await import(/* webpackMode: "eager" */ './supervisor.js');
  const supervisor = await Supervisor.start(dataDir, log).catch((error: unknown) => {
    const why = hasRoom(dataDir) ? reasonOf(error) : 'its disk is full. Free some space, and start again.';
    throw new LockstepError('cannot-start', `Cannot open the embedded database in ${dataDir}: ${why}`);
  });
  const source = await new DataSource({
    ...DATABASE_OPTIONS,
    entities,
    driver: pg,
    username: 'postgres',
    database: 'postgres',
    // The engine is one session. A second connection would interleave its transactions with the first's.
    poolSize: 1,
    extra: {
      stream: () => new EmbeddedSocket(supervisor),
      idleTimeoutMillis: 0,
      ssl: false,
      Client: PoolClient,
    },
    poolErrorHandler: () => {},
  }).initialize();

  const timers = UPKEEP.map(({ name, everyMs, run }) =>
    setInterval(() => {
      // On a full disk a checkpoint would stop the engine, which until then still answers reads.
      if (!supervisor.hasRoom()) return;
      run(source).catch((error: unknown) => log.error(error, `${name} failed`));
    }, everyMs).unref(),
  );
  return new Database(source, 'embedded', {
    checkRoom: () => supervisor.checkRoom(),
    async release() {
      timers.forEach(clearInterval);
      await supervisor.close();
      lock.release();
    },
  });
}

/** A table at a time, so that calls are answered between two. */
async function vacuum(source: DataSource): Promise<void> {
  const tables = await source.query<{ name: string }[]>(
    `SELECT oid::regclass::text AS name FROM pg_class
     WHERE relkind = 'r' AND relnamespace::regnamespace::text IN (current_schema(), 'pg_catalog') ORDER BY oid`,
  );
  for (const { name } of tables) await source.query(`VACUUM (ANALYZE) ${name}`);
}

async function lockFolder(dataDir: string): Promise<FileLock> {
  let lock: FileLock | null;
  try {
    makeFolder(dataDir, 0o700);
    lock = await lockFile(join(dataDir, 'database.lock'));
  } catch (error) {
    throw new LockstepError(
      'cannot-start',
      `Cannot write to the data folder ${dataDir} (LOCKSTEP_DATA_DIR): ${reasonOf(error)}`,
    );
  }
  if (lock) return lock;
  throw new LockstepError(
    'cannot-start',
    `The data folder ${dataDir} is in use by another server. Stop that one, or set LOCKSTEP_DATA_DIR to another folder.`,
  );
}
