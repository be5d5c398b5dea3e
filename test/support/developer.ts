// Runs the built agent as an ordinary user, and gives sandboxed commands a host to reach.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { dismissHelpers } from './launch-helpers.js';
import { AGENT, CHECKOUT, scratch, start, SYSTEM_PATH, type Options, type Running } from './programs.js';

export interface Developer {
  /** For the scratch device's `etc/passwd`. */
  uid: number;
  gid: number;
  /** Node and the agent's script, where this user can run them. */
  node: string;
  script: string;
  /** Starts any program as this user. */
  start(program: string, args: string[], options?: Options): Running;
  /** Starts `lockstep-agent` as this user; await `.ended` for the result. */
  agent(args: string[], options?: Options): Running;
  /** Hands files and whole folders over to this user. */
  own(...paths: string[]): void;
  remove(): void;
}

/**
 * The current user, or under root a uid that no account has. That uid may be unable to enter the checkout, so it
 * gets a copy of the built agent. Make one for each test file.
 */
export function developer(): Developer {
  if (process.getuid!() !== 0) {
    return user({ uid: process.getuid!(), gid: process.getgid!() }, process.execPath, AGENT, () => {});
  }
  const uid = unusedUid();
  const copy = scratch();
  copyAgent(copy.path);
  let node = process.execPath;
  if (spawnSync(node, ['--version'], { uid, gid: uid, cwd: '/' }).status !== 0) {
    node = join(copy.path, 'bin/node');
    cpSync(process.execPath, node, { dereference: true });
  }
  execFileSync('chmod', ['-R', 'a+rX', copy.path]);
  return user({ uid, gid: uid }, node, join(copy.path, 'bin/lockstep-agent.cjs'), () => {
    copy.remove();
    dismissHelpers(uid);
  });
}

/** Copies the built agent, with the packages that it loads, into a folder. */
export function copyAgent(to: string): void {
  for (const part of ['bin', 'dist/apps/agent', 'package.json']) {
    cpSync(join(CHECKOUT, part), join(to, part), { recursive: true });
  }
  for (const name of ['@anthropic-ai/sandbox-runtime', 'fs-native-extensions']) {
    copyPackage(name, CHECKOUT, to);
  }
}

function user(
  ids: { uid: number; gid: number },
  node: string,
  script: string,
  remove: () => void,
): Developer {
  const startAs = (program: string, args: string[], { env, ...options }: Options = {}) =>
    start(program, args, {
      cwd: '/',
      ...ids,
      ...options,
      env: { PATH: `${dirname(node)}:${SYSTEM_PATH}`, ...env },
    });
  return {
    ...ids,
    node,
    script,
    start: startAs,
    agent: (args, options) => startAs(node, [script, ...args], options),
    own: (...paths) => void execFileSync('chown', ['-Rh', `${ids.uid}:${ids.gid}`, ...paths]),
    remove,
  };
}

function unusedUid(): number {
  for (;;) {
    const uid = randomInt(40_000, 60_000);
    if (spawnSync('id', [String(uid)]).status !== 0) return uid;
  }
}

/** Copies a package, as `from` resolves it, into `to`, with its dependencies nested inside it. */
function copyPackage(name: string, from: string, to: string): void {
  let holder = from;
  while (!existsSync(join(holder, 'node_modules', name))) {
    if (holder === dirname(holder)) throw new Error(`${name} is not installed for ${from}`);
    holder = dirname(holder);
  }
  const source = realpathSync(join(holder, 'node_modules', name));
  const target = join(to, 'node_modules', name);
  const unused = /\/node_modules$|\.(exe|map|c?ts|bare)$/;
  cpSync(source, target, { recursive: true, filter: (path) => !unused.test(path.slice(source.length)) });
  const { dependencies = {} } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
  for (const dependency of Object.keys(dependencies)) copyPackage(dependency, source, target);
}

export interface Site {
  /** `127.0.0.1:PORT`, as a domain list names it. */
  host: string;
  url: string;
  /** The body of every reply. A blocked request gets an error page and `curl` exits 0, so look for this. */
  canary: string;
  /** A shell command that prints the reply. Inside the sandbox loopback is reached only through the proxy. */
  fetch: string;
  /** The targets of the requests that arrived. */
  requests: string[];
  close(): Promise<void>;
}

/** A web server on loopback. */
export async function site(): Promise<Site> {
  const canary = `canary-${randomUUID()}`;
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url!);
    response.end(`${canary}\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}/`;
  const close = async () => {
    server.closeAllConnections();
    await once(server.close(), 'close');
  };
  return { host, url, canary, fetch: `curl -sS --max-time 30 --noproxy '' ${url}`, requests, close };
}
