// Databases in the PostgreSQL that a run shares. They last until the run ends. A test that stops the cluster, or reads
// cluster-wide views such as pg_locks, starts its own with `startPostgres`.
import { inject } from 'vitest';
import { createDatabase } from './postgres.js';

/** The current schema and no data, so a server's first start on it still makes its keys and its first token. */
export const migratedDatabase = () => copyOfDatabase(inject('postgres').template);

/** No tables, for tests of migrations and restores. */
export const emptyDatabase = () => createDatabase(inject('postgres').url);

/** Nobody may be connected to the original. */
export const copyOfDatabase = (original: string) => createDatabase(inject('postgres').url, original);
