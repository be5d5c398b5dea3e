import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager, ObjectLiteral, ObjectType } from 'typeorm';
import { insertsOf, updatesOf, upsertsOf } from './bulk.js';

/** Advisory locks, by name. A transaction that needs several takes them in this order, so that none can deadlock. */
const LOCKS = { schema: 1, setup: 2, fleet: 3, deviceKey: 4, alerts: 5, activity: 5 } as const;
const LOCK_SPACE = 0x4c_53_00_00;
export const SCHEMA_LOCK = LOCK_SPACE + LOCKS.schema;

/** PostgreSQL's code for it. */
export const DISK_FULL = '53100';

/** The files of a database that runs in this process. */
interface Storage {
  /** Throws `DISK_FULL` if nothing more can be written. */
  checkRoom(): void;
  release(): Promise<void>;
}

/**
 * Repositories query through `manager`, which is the caller's transaction when there is one. The embedded
 * database has one connection, so a query that went round an open transaction would wait for ever.
 */
export class Database {
  private readonly current = new AsyncLocalStorage<EntityManager>();

  constructor(
    private readonly source: DataSource,
    readonly kind: 'embedded' | 'postgres',
    private readonly storage?: Storage,
  ) {}

  get manager(): EntityManager {
    return this.current.getStore() ?? this.source.manager;
  }

  /** Commits all of `work` or none. Inside another transaction it joins that one. */
  transaction<T>(work: () => Promise<T>): Promise<T> {
    if (this.current.getStore()) return work();
    // The isolation level is stated because the locks rely on each statement seeing what was committed before it.
    return this.source.transaction('READ COMMITTED', (manager) => this.current.run(manager, work));
  }

  /** Excludes every other replica until the transaction ends. `subject` narrows the lock to one thing. */
  async lock(name: keyof typeof LOCKS, { subject = '', shared = false } = {}): Promise<void> {
    await this.manager.query(`SELECT pg_advisory_xact_lock${shared ? '_shared' : ''}($1, hashtext($2))`, [
      LOCK_SPACE + LOCKS[name],
      subject,
    ]);
  }

  /**
   * Tunes PostgreSQL for a query that reads the whole fleet: no JIT compilation, which takes longer than it saves,
   * and enough memory not to spill to disk. `fewGroups` makes it group by hashing, where it would wrongly expect
   * one group for each row and sort.
   */
  scan<T>(work: () => Promise<T>, { fewGroups = false } = {}): Promise<T> {
    return this.transaction(async () => {
      await this.manager.query(
        `SET LOCAL jit = off; SET LOCAL work_mem = '32MB'; SET LOCAL enable_sort = ${String(!fewGroups)}`,
      );
      return work();
    });
  }

  /**
   * A transaction for one step of a long job. Whatever its statistics say, the planner takes an index and that index's
   * order, since reading or sorting the whole table at each step would make the job quadratic.
   */
  indexed<T>(work: () => Promise<T>): Promise<T> {
    return this.transaction(async () => {
      await this.manager.query(
        'SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off',
      );
      return work();
    });
  }

  /** Cuts a table, as it is now, into SQL conditions that each select `size` pages. PostgreSQL reads only those. */
  async pageRanges(table: string, size: number): Promise<string[]> {
    const [{ pages }] = await this.manager.query<[{ pages: number }]>(
      "SELECT pg_relation_size($1::regclass) / current_setting('block_size')::int AS pages",
      [table],
    );
    return Array.from(
      { length: Math.ceil(pages / size) },
      (_, index) => `ctid >= '(${index * size},0)' AND ctid < '(${(index + 1) * size},0)'`,
    );
  }

  /** This and the next two write any number of rows in one statement, if the rows give the same fields. */
  insertAll<T extends ObjectLiteral>(entity: ObjectType<T>, rows: readonly T[]): Promise<void> {
    return this.runAll(insertsOf(this.source.getMetadata(entity), rows));
  }

  upsertAll<T extends ObjectLiteral>(entity: ObjectType<T>, rows: readonly T[]): Promise<void> {
    return this.runAll(upsertsOf(this.source.getMetadata(entity), rows));
  }

  updateAll<T extends ObjectLiteral>(entity: ObjectType<T>, rows: readonly Partial<T>[]): Promise<void> {
    return this.runAll(updatesOf(this.source.getMetadata(entity), rows));
  }

  /** Throws if the database does not answer, or is known to have no room to write. */
  async ping(): Promise<void> {
    this.storage?.checkRoom();
    await this.manager.query('SELECT 1');
  }

  async close(): Promise<void> {
    await this.source.destroy();
    await this.storage?.release();
  }

  private async runAll(statements: [string, unknown[]][]): Promise<void> {
    for (const [sql, parameters] of statements) await this.manager.query(sql, parameters);
  }
}

/** Socket errors, and the SQLSTATE classes for a lost connection, a shutdown and a lack of resources. */
const OUTAGE_CODE = /^(E(CONN|HOST|NET|AI_)\w+|ENOTFOUND|ETIMEDOUT|EPIPE|08...|53...|57P0.)$/;
const OUTAGE_MESSAGE =
  /Connection terminated|timeout exceeded when trying to connect|not queryable|already released/;

/** Whether the database is out of reach for now, rather than the query being wrong. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  // PostgreSQL's severity for whatever ends or refuses a session.
  if ('severity' in error && error.severity === 'FATAL') return true;
  return OUTAGE_CODE.test((error as NodeJS.ErrnoException).code ?? '') || OUTAGE_MESSAGE.test(error.message);
}
