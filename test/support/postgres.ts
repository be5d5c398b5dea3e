// A real PostgreSQL cluster in a scratch folder.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import pg from 'pg';
import { run, scratch, start } from './programs.js';

export interface Postgres {
  /** Makes an empty database, or a copy of one that nobody is connected to, and returns its URL. */
  createDatabase(copyOf?: string): Promise<string>;
  stop(): Promise<void>;
}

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

export async function startPostgres(): Promise<Postgres> {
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
    'fsync=off',
    'autovacuum=off',
  ];
  const running = start(
    join(bin, 'postgres'),
    ['-D', data, ...settings.flatMap((each) => ['-c', each])],
    options,
  );
  await running.prints(/ready to accept connections/);

  const urlOf = (name: string) => `postgres://lockstep@127.0.0.1:${port}/${name}`;
  let count = 0;
  return {
    async createDatabase(copyOf) {
      const name = `lockstep_${++count}`;
      const template = copyOf ? new URL(copyOf).pathname.slice(1) : 'template0';
      await sql(urlOf('postgres'), `CREATE DATABASE ${name} TEMPLATE ${template}`);
      return urlOf(name);
    },
    async stop() {
      await running.stop('SIGINT');
      folder.remove();
    },
  };
}
