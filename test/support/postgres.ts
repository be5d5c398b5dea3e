// A real PostgreSQL cluster in a scratch folder. Most tests need only a database in the shared one: see databases.ts.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import pg from 'pg';
import { run, scratch, start } from './programs.js';

export interface Postgres {
  pid: number;
  /** Of the maintenance database, `postgres`. */
  url: string;
  createDatabase(copyOf?: string): Promise<string>;
  /** SIGINT is a clean shutdown, and SIGQUIT a crash that it must recover from. */
  restart(signal: 'SIGINT' | 'SIGQUIT', whileDown?: () => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}

const READY = /ready to accept connections/;
const DEBIAN = '/usr/lib/postgresql';

function binFolder(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN, version, 'bin')),
    ...(process.env.PATH ?? '').split(delimiter),
  ];
  const found = folders.find((folder) => existsSync(join(folder, 'initdb')));
  if (!found) throw new Error('PostgreSQL is not installed. Run: sh scripts/setup.sh postgres');
  return found;
}

/** PostgreSQL refuses to run as root. */
function account(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function sql(url: string, text: string, values?: unknown[]): Promise<any[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Makes an empty database in the cluster of `url`, or a copy of one that nobody is connected to, and returns its URL. */
export async function createDatabase(url: string, copyOf?: string): Promise<string> {
  const name = `lockstep_${randomBytes(6).toString('hex')}`;
  const template = copyOf ? new URL(copyOf).pathname.slice(1) : 'template0';
  await sql(url, `CREATE DATABASE ${name} TEMPLATE ${template}`);
  return new URL(name, url).href;
}

/** `durable` leaves fsync and autovacuum on, as in production. */
export async function startPostgres({ durable = false, connections = 300 } = {}): Promise<Postgres> {
  const bin = binFolder();
  const folder = scratch();
  const owner = account();
  if (owner) chownSync(folder.path, owner.uid, owner.gid);
  const options = { ...owner, cwd: folder.path, env: { LC_ALL: 'C' } };
  const data = join(folder.path, 'data');
  const made = await run(
    join(bin, 'initdb'),
    ['-D', data, '-U', 'lockstep', '-A', 'trust', '-E', 'UTF8', '--no-sync'],
    options,
  );
  if (made.code !== 0) {
    folder.remove();
    throw new Error(`initdb failed:\n${made.stderr}`);
  }

  const port = await freePort();
  const settings = [
    'listen_addresses=127.0.0.1',
    `port=${port}`,
    'unix_socket_directories=',
    `max_connections=${connections}`,
    ...(durable ? [] : ['fsync=off', 'autovacuum=off']),
  ];
  const launch = () =>
    start(join(bin, 'postgres'), ['-D', data, ...settings.flatMap((each) => ['-c', each])], options);
  let running = launch();
  await running.prints(READY);

  const url = `postgres://lockstep@127.0.0.1:${port}/postgres`;
  return {
    pid: running.child.pid!,
    url,
    createDatabase: (copyOf) => createDatabase(url, copyOf),
    async restart(signal, whileDown) {
      await running.stop(signal);
      try {
        await whileDown?.();
      } finally {
        running = launch();
        await running.prints(READY);
      }
    },
    async stop() {
      await running.stop('SIGINT');
      folder.remove();
    },
  };
}
