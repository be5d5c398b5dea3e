import { connect, type Socket } from 'node:net';
import { policyRoutes, Client } from '@lockstep/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { LOCKSTEP, scratch, start } from '../support/programs.js';
import { ADMIN_TOKEN, MASTER_KEY } from '../support/server.js';

const FILES = 300;

test('a server with more callers than it may open files says so, and can still reach its database', async () => {
  const [databaseUrl, folder] = [await migratedDatabase(), scratch()];
  const env = {
    DATABASE_URL: databaseUrl,
    LOCKSTEP_MASTER_KEY: MASTER_KEY,
    LOCKSTEP_ADMIN_TOKEN: ADMIN_TOKEN,
    LOCKSTEP_DATA_DIR: folder.path,
    LOCKSTEP_PORT: '0',
  };
  const server = start('prlimit', [`--nofile=${FILES}`, process.execPath, LOCKSTEP, 'serve'], { env });
  const sockets: Socket[] = [];
  onTestFinished(async () => {
    for (const socket of sockets) socket.destroy();
    await server.stop('SIGKILL');
    folder.remove();
  });
  const [line] = await server.prints(/^\{.*"msg":"listening"\}$/m);
  const url = new URL(JSON.parse(line).url);
  const client = new Client({ url: url.origin, token: ADMIN_TOKEN });
  // Its connection stays open.
  await client.call(policyRoutes.list, {});

  while (sockets.length < FILES) sockets.push(connect(Number(url.port), url.hostname).on('error', () => {}));
  const lastClosed = new Promise((resolve) => sockets.at(-1)!.on('close', resolve));
  await server.prints(/lack of open files: raise `ulimit -n`/);
  await lastClosed;
  expect(sockets[0]!.destroyed).toBe(false);

  await sql(
    databaseUrl,
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE datname = current_database() AND application_name = 'lockstep'`,
  );
  await server.prints(/lost a database connection/);
  await expect.poll(() => client.call(policyRoutes.list, {})).toBeDefined();
});
