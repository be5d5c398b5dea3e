// A backup of the embedded database is one snapshot, and holds up nothing.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { backupRoutes, serverRoutes } from '@lockstep/protocol';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { OpenBackup } from '../../apps/server/src/operations/backup/frames.js';
import { withLiveSnapshot } from '../../apps/server/src/operations/backup/live-snapshot.js';
import { withSnapshot } from '../../apps/server/src/operations/backup/snapshot.js';
import { openEmbedded } from '../../apps/server/src/platform/database/embedded/open-embedded.js';
import { Log } from '../../apps/server/src/platform/log.js';
import { policy, publish } from '../server/admin.fixture.js';
import { enrolled, type TestDevice } from '../server/device.fixture.js';
import { emptyDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { MASTER_KEY, startServer, type TestServer } from '../support/server.js';

const folder = scratch();
const dataDir = join(folder.path, 'data');
const env = { LOCKSTEP_MASTER_KEY: MASTER_KEY };
let server: TestServer;
let device: TestDevice;

beforeAll(async () => {
  server = await startServer({ dataDir, env });
  await publish(server, policy('live'));
  device = await enrolled(server, { team: 'live' });
  await device.sync();
  await device.report();
  await server.stop();
});
afterAll(async () => {
  await server?.remove();
  folder.remove();
});

async function opened() {
  const database = await openEmbedded(dataDir, [], new Log('error'));
  onTestFinished(() => database.close());
  return database;
}

async function rowsIn({ frames }: OpenBackup, between: (table: string) => Promise<void> = async () => {}) {
  const rows: string[] = [];
  for await (const frame of frames) {
    if (!('table' in frame)) continue;
    rows.push(...frame.rows.map((row) => `${frame.table} ${JSON.stringify(row)}`));
    await between(frame.table);
  }
  return rows.sort();
}

const LEFT = `SELECT (SELECT count(*) FROM pg_namespace WHERE nspname ~ 'snapshot')
  + (SELECT count(*) FROM pg_trigger WHERE tgname ~ 'snapshot') AS left`;

test('whatever is written, undone or vacuumed between two reads, two backups each hold their own moment', async () => {
  const database = await opened();
  const run = (text: string) => database.manager.query(text);
  await run(`
    CREATE TABLE churn (n integer PRIMARY KEY, text text, at timestamptz, bytes bytea, list text[], doc json);
    INSERT INTO churn SELECT n, CASE n % 50 WHEN 0 THEN '' WHEN 1 THEN NULL ELSE repeat(n || '"\\,(é ', 60) END,
      now(), '\\x005c22', ARRAY['a,b', NULL], '{ "a": "\\u0000" }' FROM generate_series(1, 6000) n;
    UPDATE churn SET text = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 999) i) WHERE n = 5997`);
  let turn = 0;
  async function churn(table: string) {
    if (table !== 'churn') return;
    turn++;
    await run(
      `UPDATE churn SET text = 'changed' WHERE n % 7 = ${turn}; DELETE FROM churn WHERE n > ${6000 - 600 * turn}`,
    );
    await run('BEGIN; DELETE FROM churn WHERE n % 3 = 0; ROLLBACK');
    await run('VACUUM (FREEZE) churn');
    await run(`INSERT INTO churn (n) SELECT -n - ${1000 * turn} FROM generate_series(1, 500) n`);
    await run(`UPDATE devices SET labels = labels || '{"turn": "${turn}"}'`);
  }

  const first = await withSnapshot(database, rowsIn);
  await withLiveSnapshot(database, async (backup) => {
    await churn('churn');
    const second = await withSnapshot(database, rowsIn);
    expect(second).not.toEqual(first);
    expect(await withLiveSnapshot(database, (inner) => rowsIn(inner, churn))).toEqual(second);
    expect(await rowsIn(backup, churn)).toEqual(first);
  });
  expect(turn).toBeGreaterThan(4);
  expect(await run(LEFT)).toEqual([{ left: 0 }]);

  // For the next test: more than the buffers between a server and a reader hold.
  await run(`DROP TABLE churn;
    INSERT INTO report_states SELECT id, n, repeat('x', 500000) FROM devices, generate_series(1, 80) n`);
});

test('health, polls, reports and a publish are answered during a backup, which has none of them', async () => {
  await server.restart();
  const begin = () =>
    fetch(server.url + backupRoutes.take.path, {
      method: backupRoutes.take.method,
      headers: { authorization: `Bearer ${server.token}` },
    });
  const unread = await begin();
  expect(await server.client.call(serverRoutes.health, {})).toEqual({ status: 'ok' });
  await publish(server, policy('live', 'two.example.com'));
  expect((await device.sync())?.policy?.revision).toBe(2);
  await device.report();

  const file = join(folder.path, 'backup');
  writeFileSync(file, Buffer.from(await unread.arrayBuffer()));
  const url = await emptyDatabase();
  const restored = await lockstep(['restore', file], {
    env: { ...env, DATABASE_URL: url, LOCKSTEP_DATA_DIR: join(folder.path, 'home') },
  });
  expect(restored.stderr).toBe('');
  const counts = ['reports', 'revisions', 'report_states'].map(
    (table) => `(SELECT count(*)::int FROM ${table}) ${table}`,
  );
  expect(await sql(url, `SELECT ${counts.join()}`)).toEqual([
    { reports: 1, revisions: 1, report_states: 80 },
  ]);

  await begin();
  await server.stop('SIGKILL');
});

test('a server that was killed during a backup left its snapshot, and removes it as it starts', async () => {
  const left = async () => {
    const database = await openEmbedded(dataDir, [], new Log('error'));
    return (await database.manager.query(LEFT).finally(() => database.close()))[0].left;
  };
  expect(await left()).toBeGreaterThan(0);
  await server.restart();
  await server.stop();
  expect(await left()).toBe(0);
});
