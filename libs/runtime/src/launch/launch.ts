// Starts one command in the sandbox. Whatever goes wrong, the command either runs confined or does not run.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { PassThrough, type Duplex, type Readable } from 'node:stream';
import { relayedPorts, type Endpoint } from '@lockstep/settings';
import { checkSandbox } from '../host/availability.js';
import { followPorts, GRANTED_PORTS_FD } from '../inside/local-ports.js';
import type { Companion, CompanionPlace } from './companion.js';
import { FD, splitEnvironment, writeEntryScript, type Word } from './entry-script.js';
import { exclude, exclusionFor } from './git-exclude.js';
import { keepForClient, startJanitor } from './janitor.js';
import { loadSrt, startManager, type BlockedHost, type Domains } from '../srt/manager.js';
import { holdPlaceholders, isVacantOrPlaceholder, sparedIn } from './placeholders.js';
import type { Repository } from '../planning/caller.js';
import { findPrograms, SHELL, SYSTEM_PATH, type Programs } from '../host/programs.js';
import { realLocation } from '../host/paths.js';
import { makeScratch, withOwnRules } from './scratch.js';
import { signalConfined } from './signals.js';
import type { Unavailable } from '../host/unavailable.js';
import { plainPaths, type SrtConfig } from '../srt/config.js';
import { withPrivateTmp } from '../srt/private-tmp.js';
import { MCP_FILE } from '../srt/mounts.js';

/** For an extension, which runs beside the client and its sandboxes. */
export interface ClientSession {
  /** The client's pid. */
  client: number;
  /** Where the command starts. This process's working folder is the project. */
  folder: string;
  /** Where to look for the sandbox's own programs, before the system's folders. */
  programPath: string | undefined;
  /** The file that each client in this project holds. See `holdPresence`. */
  presence: string;
  repository: Repository | null;
}

export interface LaunchOptions {
  /** With absolute paths only. */
  config: SrtConfig;
  command: readonly Word[];
  env: NodeJS.ProcessEnv;
  /** The user's home on the host, from the account list. */
  home: string;
  /** The command's stdin, in place of this process's own. */
  input?: Readable;
  /** Gives the command's stdout as `output`, instead of joining it to this process's own. */
  pipeOutput?: boolean;
  session?: ClientSession;
  /** Protected files that cannot have a placeholder, and are deleted after the command instead. */
  discard?: readonly string[];
  onBlocked?: (blocked: BlockedHost) => void;
  /** Decides on a host that neither list names: the reason to refuse it, or null. Default: it is refused. */
  whyRefused?: (endpoint: Endpoint) => Promise<string | null>;
  /** It must not reject. */
  companion?: (place: CompanionPlace) => Promise<Companion>;
}

export interface Sandboxed {
  outcome: 'started';
  output: Readable | null;
  signal(signal: NodeJS.Signals): void;
  /** Takes effect for new connections. Throws, and changes nothing, if srt refuses an entry. */
  updateDomains(domains: Domains): void;
  /** The exit code, or 128 plus the signal's number, once everything is cleared up. */
  ended: Promise<number>;
}

export type Launch =
  | Sandboxed
  /** No sandbox starts on this machine. */
  | { outcome: 'unavailable'; why: Unavailable }
  /** A trial sandbox starts, but this one does not. A project can cause that, so it never justifies running unconfined. */
  | { outcome: 'failed'; reason: string };

/** Runs in this process's working folder, as srt requires, and one command at a time. */
export async function launch(options: LaunchOptions): Promise<Launch> {
  const { bwrapPath, socatPath, enableWeakerNestedSandbox, filesystem } = options.config;
  const writable = plainPaths(filesystem.allowWrite).map(realLocation);
  const path = options.session ? `${options.session.programPath}:${SYSTEM_PATH}` : options.env.PATH;
  const search = { bwrapPath, socatPath, writable, path };
  const programs = findPrograms(search);
  if (!programs.available) {
    // A write grant over one of the programs must not become a way to run unconfined.
    const elsewhere = findPrograms({ ...search, writable: [] }).available;
    if (elsewhere)
      return { outcome: 'failed', reason: "the command could replace the sandbox's own programs" };
    return { outcome: 'unavailable', why: programs };
  }

  const undo: (() => unknown)[] = [];
  const clearUp = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const running = await start(options, programs, writable, undo);
    return { ...running, ended: running.ended.finally(clearUp) };
  } catch (error) {
    await clearUp();
    const availability = await checkSandbox({ ...search, weakerNested: enableWeakerNestedSandbox });
    if (!availability.available) return { outcome: 'unavailable', why: availability };
    return { outcome: 'failed', reason: (error as Error).message };
  }
}

async function start(
  options: LaunchOptions,
  programs: Programs,
  writable: string[],
  undo: (() => unknown)[],
): Promise<Sandboxed> {
  const { command, env, home, discard = [], input, pipeOutput, session, onBlocked, whyRefused } = options;
  const { linux } = programs;
  const cwd = process.cwd();
  const scratch = makeScratch();
  undo.push(() => rmSync(scratch.folder, { recursive: true, force: true }));

  const denyWrite = plainPaths(options.config.filesystem.denyWrite);
  const flock = linux?.flock ?? '';
  const forSession = linux !== null && session !== undefined;
  const mcpFile = join(cwd, MCP_FILE);
  const exclusion = forSession ? exclusionFor(mcpFile, session.repository) : null;
  if (exclusion && isVacantOrPlaceholder(mcpFile)) exclude(exclusion);
  const holding = linux && holdPlaceholders({ denyWrite, writable, cwd, home, flock, forSession });
  const starting = linux && options.companion?.({ folder: scratch.control, writable });
  // srt loads while the locks are taken. If it cannot, `startManager` says so.
  const [held] = await Promise.all([holding, loadSrt().catch(() => null)]);
  const holdings = { placeholders: held?.removable ?? [], exclusion, flock };
  if (session && held?.files.length) keepForClient(session, held.files, holdings);
  const janitor = await startJanitor({ scratch: scratch.folder, discard, ...holdings });
  undo.push(() => {
    held?.release();
    return janitor.finish();
  });

  const companion = await starting;
  const unset = options.config.credentials?.envVars?.map(({ name }) => [name, undefined] as const) ?? [];
  const { inherited, withheld } = splitEnvironment({
    ...env,
    ...companion?.env,
    ...Object.fromEntries(unset),
  });
  const { script, control, temporary } = scratch;
  const path = env.PATH ?? SYSTEM_PATH;
  const ports = relayedPorts(options.config.network.allowedDomains);
  const relays = linux ? { ports, socat: linux.socat } : undefined;
  writeEntryScript(scratch, { command, inherited, withheld, path, folder: session?.folder, relays });
  const config = withOwnRules(options.config, scratch, programs);
  const manager = await startManager({
    config,
    programs,
    script,
    home,
    scratch: control,
    temporary,
    spared: [...(forSession ? sparedIn(cwd, home) : []), ...(held?.needless ?? [])],
    onBlocked,
    whyRefused,
  });
  undo.push(() => manager.close());

  // An extension shares files in /tmp with the client, so it keeps the host's.
  const words = [...command.map(String), ...Object.values(inherited), ...withheld];
  const wrapped =
    linux && !session
      ? withPrivateTmp(manager.wrapped, { config, temporary, needed: [home, process.execPath], words })
      : manager.wrapped;
  // What the wrappers print goes to descriptor 6, to explain a failure; the entry script puts stderr back.
  const child = spawn(SHELL, ['-c', `exec ${FD.stderr}>&2 2>&6 6>&-; exec ${wrapped}`], {
    env: { ...inherited, PATH: SYSTEM_PATH },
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
  const grantPorts = linux && followPorts(child.stdio.at(GRANTED_PORTS_FD) as Duplex, ports);
  const pid = await readiness(child, ended);
  const confined = { wrapper: child.pid ?? 0, pid, depth: config.network.allowAllUnixSockets ? 1 : 2 };
  return {
    outcome: 'started',
    output,
    signal: (signal) => (linux ? signalConfined(confined, signal) : void child.kill(signal)),
    updateDomains: (domains) => {
      manager.updateDomains(domains);
      grantPorts?.(domains.allowedDomains);
    },
    ended,
  };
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
