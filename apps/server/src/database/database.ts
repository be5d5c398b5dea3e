import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager } from 'typeorm';

/** The first half of each advisory lock's key. A transaction takes them in this order. */
const LOCKS = { schema: 1, setup: 2, fleet: 3, deviceKey: 4 } as const;
const LOCK_SPACE = 0x4c_53_00_00;

/**
 * Repositories query through `manager`, which is the caller's transaction when there is one. The embedded
 * database has one connection, so a query that went round an open transaction would wait for ever.
 */
export class Database {
  private readonly current = new AsyncLocalStorage<EntityManager>();

  constructor(
    private readonly source: DataSource,
    readonly kind: 'embedded' | 'postgres',
    private readonly release?: () => Promise<void>,
  ) {}

  get manager(): EntityManager {
    return this.current.getStore() ?? this.source.manager;
  }

  /** Commits all of `work` or none. Inside another transaction it joins that one. */
  transaction<T>(work: () => Promise<T>): Promise<T> {
    if (this.current.getStore()) return work();
    // Named, since the locks rely on each statement seeing what was committed before it.
    return this.source.transaction('READ COMMITTED', (manager) => this.current.run(manager, work));
  }

  /** Excludes every other replica until the transaction ends. `subject` narrows the lock to one thing. */
  async lock(name: keyof typeof LOCKS, { subject = '', shared = false } = {}): Promise<void> {
    await this.manager.query(`SELECT pg_advisory_xact_lock${shared ? '_shared' : ''}($1, hashtext($2))`, [
      LOCK_SPACE + LOCKS[name],
      subject,
    ]);
  }

  /** Inserts any number of rows in one statement. `columns` gives each field's column and SQL type. */
  async insertAll<T>(
    table: string,
    columns: Record<keyof T, [string, string]>,
    rows: readonly T[],
  ): Promise<void> {
    if (rows.length === 0) return;
    const fields = Object.keys(columns) as (keyof T)[];
    const names = fields.map((field) => columns[field][0]);
    const arrays = fields.map((field, index) => `$${index + 1}::${columns[field][1]}[]`);
    await this.manager.query(
      `INSERT INTO ${table} (${names.join(', ')}) SELECT * FROM unnest(${arrays.join(', ')})`,
      fields.map((field) => rows.map((row) => row[field])),
    );
  }

  async ping(): Promise<void> {
    await this.manager.query('SELECT 1');
  }

  async close(): Promise<void> {
    await this.source.destroy();
    await this.release?.();
  }
}
