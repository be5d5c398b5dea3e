// Starts one command in the sandbox that was planned for it. Whatever goes wrong, the command either runs confined or
// does not run. Every launch loads this before its command starts, so the heavy parts are handed in: `build`, which
// may work in another process, and `startProxy`, which most short commands never need.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { PassThrough, type Duplex, type Readable } from 'node:stream';
import { statsOf } from '../host/paths.js';
import { SHELL, SYSTEM_PATH } from '../host/programs.js';
import { GRANTED_PORTS_FD } from '../inside/local-ports.js';
import { plainPaths } from '../srt/config.js';
import type { SandboxProxy, SandboxProxySetup } from '../srt/proxy.js';
import type { Built, BuildOrder } from './build.js';
import type { Companion, CompanionPlace } from './companion.js';
import type { Word } from './entry-script.js';
import { exclude } from './git-exclude.js';
import { keepForClient, startJanitor } from './janitor.js';
import { holdPlaceholders, isVacantOrPlaceholder, sparedIn } from './placeholders.js';
import { FD, makeScratch } from './scratch.js';
import { signalConfined } from './signals.js';
import type { SandboxPlan } from './start.js';

/** A command that has not connected by then gets its proxy anyway, before an upgrade can take the code away. */
const PROXY_BY_MS = 250;

export interface ProxyPlace extends Pick<SandboxProxySetup, 'config' | 'password' | 'scratch'> {
  /** For `followPorts`. Null on macOS. */
  grantedPorts: Duplex | null;
}

type Proxy = Pick<SandboxProxy, 'serve' | 'close'>;

export interface LaunchOptions {
  command: readonly Word[];
  env: NodeJS.ProcessEnv;
  /** `buildSandbox`, wherever it runs. */
  build: (order: BuildOrder) => Promise<Built>;
  /** Connections wait for it. If it rejects, each is closed. */
  startProxy: (place: ProxyPlace) => Promise<Proxy>;
  /** Called for the first connection that is closed for that reason. */
  onUnserved?: () => void;
  /** The command's stdin, in place of this process's own. */
  input?: Readable;
  /** Gives the command's stdout as `output`, instead of joining it to this process's own. */
  pipeOutput?: boolean;
  /** It must not reject. */
  companion?: (place: CompanionPlace) => Promise<Companion>;
}

export interface Sandboxed {
  outcome: 'started';
  output: Readable | null;
  signal(signal: NodeJS.Signals): void;
  /** The exit code, or 128 plus the signal's number, once everything is cleared up. */
  ended: Promise<number>;
}

/** Runs in this process's working folder. If it rejects, nothing has run, and `whyNotStarted` says what that means. */
export async function launch(plan: SandboxPlan, options: LaunchOptions): Promise<Sandboxed> {
  const undo: (() => unknown)[] = [];
  const clearUp = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const running = await start(plan, options, undo);
    return { ...running, ended: running.ended.finally(clearUp) };
  } catch (error) {
    await clearUp();
    throw error;
  }
}

async function start(plan: SandboxPlan, options: LaunchOptions, undo: (() => unknown)[]): Promise<Sandboxed> {
  const { config, programs, writable, home, discard, session, exclusion } = plan;
  const { env, input, pipeOutput } = options;
  const { linux } = programs;
  const cwd = process.cwd();
  const scratch = makeScratch();
  undo.push(() => rmSync(scratch.folder, { recursive: true, force: true }));

  const denyWrite = plainPaths(config.filesystem.denyWrite);
  const flock = linux?.flock ?? '';
  const forSession = linux !== null && session !== undefined;
  if (exclusion && isVacantOrPlaceholder(exclusion.file)) exclude(exclusion);
  const holding = linux && holdPlaceholders({ denyWrite, writable, cwd, home, flock, forSession });
  const starting = linux && options.companion?.({ folder: scratch.control, writable });
  // One that lost its folder as it started would wait for ever.
  undo.push(() => starting);
  const held = await holding;

  const door = createServer();
  undo.push(() => door.close());
  const place = linux
    ? { path: join(scratch.control, 'proxy'), backlog: 4096 }
    : { host: '127.0.0.1', port: 0 };
  // srt looks at the placeholders, so they must be locked by now.
  const building = once(door.listen(place), 'listening').then(() =>
    options.build({
      plan,
      scratch,
      env,
      command: options.command.map((word) => Buffer.from(word).toString('latin1')),
      proxy: linux ? (door.address() as string) : (door.address() as AddressInfo).port,
      spared: [...(forSession ? sparedIn(cwd, home) : []), ...(held?.needless ?? [])],
    }),
  );
  const settled = building.catch(() => undefined);
  undo.push(() => settled);
  const holdings = { placeholders: held?.removable ?? [], exclusion, flock };
  if (session && held?.files.length) keepForClient(session, held.files, holdings);
  const janitor = await startJanitor({ scratch: scratch.folder, discard, ...holdings });
  undo.push(() => {
    held?.release();
    return janitor.finish();
  });
  const companion = await starting;
  const { line, inherited, password, mountPoints } = await building;
  undo.push(() => mountPoints.forEach(removeIfEmpty));

  // What the wrappers print goes to descriptor 6, to explain a failure; the entry script puts stderr back.
  const child = spawn(SHELL, ['-c', `exec ${FD.stderr}>&2 2>&6 6>&-; exec ${line}`], {
    env: { ...inherited, ...companion?.env, PATH: SYSTEM_PATH },
    stdio: [
      input ? 'pipe' : 0,
      pipeOutput ? 'pipe' : (companion?.stdout ?? 1),
      companion?.stderr ?? 2,
      'pipe',
      janitor.lifeline,
      'ignore',
      'pipe',
      linux ? 'pipe' : 'ignore',
    ],
    // Out of reach of the terminal's signals, which would end bubblewrap first.
    detached: true,
  });
  child.on('exit', () => endGroup(child));
  // A command need not read all of its input.
  if (child.stdin) input?.pipe(child.stdin.on('error', () => undefined));
  // Node drops the output of a child that ends before anyone reads it.
  const output = child.stdout?.pipe(new PassThrough()) ?? null;
  const ended = exitCodeOf(child);
  // It closes with the sandbox.
  const grantedPorts =
    linux && (child.stdio.at(GRANTED_PORTS_FD) as Duplex).on('error', () => undefined).resume();
  const startProxy = (): Promise<Proxy> =>
    options.startProxy({ config, password, scratch: scratch.control, grantedPorts });
  const proxy = onDemand(startProxy, options.onUnserved);
  door.on('connection', (socket) => proxy.serve(socket)).on('error', () => undefined);
  undo.push(() => proxy.close());
  const pid = await readiness(child, ended);
  proxy.startSoon();
  const confined = { wrapper: child.pid ?? 0, pid, depth: config.network.allowAllUnixSockets ? 1 : 2 };
  return {
    outcome: 'started',
    output,
    signal: (signal) => (linux ? signalConfined(confined, signal) : void child.kill(signal)),
    ended,
  };
}

/** A proxy that starts with its first connection, or `PROXY_BY_MS` after `startSoon`. */
function onDemand(startProxy: () => Promise<Proxy>, onUnserved?: () => void): Proxy & { startSoon(): void } {
  let started: Promise<Proxy | null> | undefined;
  const need = (): Promise<Proxy | null> => (started ??= startProxy().catch(() => null));
  let timer: NodeJS.Timeout | undefined;
  return {
    startSoon: () => void (timer = setTimeout(() => void need(), PROXY_BY_MS)),
    serve(socket) {
      socket.on('error', () => undefined);
      void need().then((proxy) => {
        if (proxy && !socket.destroyed) return proxy.serve(socket);
        socket.destroy();
        if (proxy) return;
        onUnserved?.();
        onUnserved = undefined;
      });
    },
    close() {
      clearTimeout(timer);
      void started?.then((proxy) => proxy?.close());
    },
  };
}

function removeIfEmpty(path: string): void {
  const stats = statsOf(path);
  try {
    if (stats?.isDirectory()) rmdirSync(path);
    else if (stats?.isFile() && stats.size === 0) unlinkSync(path);
  } catch {
    // Something has been put in it.
  }
}

/** Where no pid namespace ended with the command, what it left behind would hold the pipes and the janitor. */
function endGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing was left.
  }
}

/** As a shell reports it. Rejects if the child never started. */
export async function exitCodeOf(child: ChildProcess): Promise<number> {
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}

/** The entry script's own pid. It reports before it runs the command, so silence means that nothing ran. */
function readiness(child: ChildProcess, ended: Promise<number>): Promise<number> {
  const streams = child.stdio as unknown as Readable[];
  let said = '';
  streams[6]?.on('data', (chunk: Buffer) => (said = (said + chunk.toString()).slice(0, 2000)));
  return new Promise((resolve, reject) => {
    streams[FD.ready]?.on('data', (chunk: Buffer) => resolve(Number.parseInt(chunk.toString(), 10)));
    child.on('close', (code) => reject(new Error(said.trim() || `it ended with code ${code}`)));
    ended.catch(reject);
  });
}
