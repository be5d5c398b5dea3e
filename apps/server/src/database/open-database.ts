import pg from 'pg';
import { DataSource, MigrationExecutor } from 'typeorm';
import type { ServerConfig } from '../config/server-config.js';
import type { Log } from '../logging/log.js';
import { reasonOf, StartupError } from '../startup-error.js';
import { Database } from './database.js';
import { openEmbedded } from './embedded/open-embedded.js';
import { MIGRATIONS, SCHEMA } from './schema.js';

/** Connects, and brings the schema up to date. */
export async function openDatabase({ databaseUrl, dataDir }: ServerConfig, log: Log): Promise<Database> {
  const database = databaseUrl ? await openPostgres(databaseUrl, log) : await openEmbedded(dataDir, log);
  try {
    await migrate(database);
  } catch (error) {
    throw new StartupError(`The database's schema cannot be brought up to date: ${reasonOf(error)}`);
  }
  return database;
}

async function openPostgres(url: string, log: Log): Promise<Database> {
  try {
    const source = new DataSource({
      ...SCHEMA,
      driver: pg,
      url,
      applicationName: 'lockstep',
      connectTimeoutMS: 10_000,
      extra: { keepAlive: true },
      poolErrorHandler: (error) => log.warn({ reason: reasonOf(error) }, 'lost a database connection'),
    });
    return new Database(await source.initialize(), 'postgres');
  } catch (error) {
    throw new StartupError(`Cannot use the database at DATABASE_URL: ${reasonOf(error)}`);
  }
}

/** One replica migrates while the others wait. */
function migrate(database: Database): Promise<void> {
  return database.transaction(async () => {
    await database.lock('schema');
    const { dataSource, queryRunner } = database.manager;
    const executor = new MigrationExecutor(dataSource, queryRunner);
    const applied = await executor.getExecutedMigrations();
    const unknown = applied.find(({ name }) => !MIGRATIONS.some((known) => known.name === name));
    if (unknown) {
      throw new Error(`it has the migration ${unknown.name}, from a newer Lockstep or another program.`);
    }
    await executor.executePendingMigrations();
  });
}
