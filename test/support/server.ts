// The built `lockstep serve`, on a free loopback port.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@lockstep/protocol';
import { CHECKOUT, scratch, start, type Result, type Running } from './programs.js';

export const ADMIN_TOKEN = 'an-admin-token-for-tests-0123456789';
/** The same for every server on PostgreSQL, so that replicas can share a database. */
export const MASTER_KEY = Buffer.alloc(32, 7).toString('base64');

export interface ServerOptions {
  /** Left out: the embedded database, whose first start takes several seconds. */
  databaseUrl?: string | undefined;
  dataDir?: string;
  port?: number;
  /** The folder of another build to run, such as a release's. */
  build?: string;
  /** Overrides the defaults; `undefined` unsets one. */
  env?: Record<string, string | undefined>;
}

export interface TestServer {
  url: string;
  token: string;
  dataDir: string;
  /** An administrator's. */
  client: Client;
  /** What the `lockstep` commands need to use this server. */
  env: { LOCKSTEP_URL: string; LOCKSTEP_TOKEN: string };
  /** The current process: `restart` replaces it. */
  running: Running;
  stop(signal?: NodeJS.Signals): Promise<Result>;
  /** Stops the server if it runs, and starts it on the same port and data. `env` holds for that start only. */
  restart(env?: ServerOptions['env']): Promise<void>;
  /** Ends the server, and deletes its data folder unless the caller gave it. */
  remove(): Promise<void>;
}

/** Starts the program without waiting for it, for tests of a start that fails. */
export function serve({ databaseUrl, dataDir, port = 0, build = CHECKOUT, env }: ServerOptions): Running {
  return start(process.execPath, [join(build, 'bin/lockstep.js'), 'serve'], {
    env: {
      LOCKSTEP_PORT: String(port),
      LOCKSTEP_DATA_DIR: dataDir,
      LOCKSTEP_ADMIN_TOKEN: ADMIN_TOKEN,
      ...(databaseUrl && { DATABASE_URL: databaseUrl, LOCKSTEP_MASTER_KEY: MASTER_KEY }),
      ...env,
    },
  });
}

async function urlOnceListening(running: Running): Promise<string> {
  const [line] = await running.prints(/^\{.*"msg":"listening"\}$/m);
  return JSON.parse(line).url.replace('0.0.0.0', '127.0.0.1');
}

export async function startServer(options: ServerOptions = {}): Promise<TestServer> {
  const folder = options.dataDir === undefined ? scratch() : undefined;
  const dataDir = options.dataDir ?? folder!.path;
  const running = serve({ ...options, dataDir });
  const url = await urlOnceListening(running).catch((error: unknown) => {
    folder?.remove();
    throw error;
  });
  const tokenFile = /"tokenFile":("[^"]+")/.exec(running.output())?.[1];
  const generated = tokenFile && readFileSync(JSON.parse(tokenFile), 'utf8').trim();
  const token = generated ?? options.env?.LOCKSTEP_ADMIN_TOKEN ?? ADMIN_TOKEN;
  const certificate = options.env?.LOCKSTEP_TLS_CERT;
  const server: TestServer = {
    url,
    token,
    dataDir,
    client: new Client({ url, token, ca: certificate && readFileSync(certificate, 'utf8') }),
    env: { LOCKSTEP_URL: url, LOCKSTEP_TOKEN: token },
    running,
    stop: (signal) => server.running.stop(signal),
    async restart(env) {
      await server.stop();
      const port = Number(new URL(url).port);
      server.running = serve({ ...options, dataDir, port, env: { ...options.env, ...env } });
      await urlOnceListening(server.running);
    },
    async remove() {
      await server.stop('SIGKILL');
      folder?.remove();
    },
  };
  return server;
}
