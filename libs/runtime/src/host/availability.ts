// Whether a sandbox can start here. Programs can be present and still fail, so a canary is run.
import { spawn } from 'node:child_process';
import { closeSync, openSync, readlinkSync } from 'node:fs';
import { release } from 'node:os';
import {
  findProgram,
  findPrograms,
  findSeccompHelper,
  missingHelper,
  missingPrograms,
  SHELL,
  SYSTEM_PATH,
  type ProgramSearch,
} from './programs.js';
import { diagnose, helperStopped, unavailable, unsupportedSystem, type Unavailable } from './unavailable.js';

export type Availability = { available: true } | Unavailable;

export interface CanaryOptions extends ProgramSearch {
  /** Root may run the canary as someone else: limits on user namespaces often spare root. */
  as?: { uid: number; gid: number };
  /** `sandbox.enableWeakerNestedSandbox`: the host's /proc is used, as containers may require. */
  weakerNested?: boolean;
  /** `sandbox.network.allowAllUnixSockets`: commands then start without the seccomp helper. */
  allowAllUnixSockets?: boolean;
}

const CANARY_LIMIT_MS = 20_000;
const MAX_OUTPUT = 4096;
/** The helper is handed over open, since the canary's account may be unable to enter the folder that it lies in. */
const OPEN_HELPER = '/proc/self/fd/3';

/**
 * Starts a command in the namespaces and under the seccomp helper that a launch uses, and checks that it was
 * confined. No user's or project's settings take part, and srt is not loaded, so a daemon may call this.
 */
export async function checkSandbox(options: CanaryOptions = {}): Promise<Availability> {
  const programs = findPrograms(options);
  if (!programs.available) return programs;
  const { linux } = programs;
  return linux ? checkBubblewrap(options, linux) : checkSeatbelt(options);
}

/**
 * The same for Claude Code's own sandbox. The client brings ripgrep and a seccomp helper with it. srt's helper stands
 * in for that one: both make a second user namespace inside bubblewrap's, which a system can forbid by itself.
 */
export async function checkClientSandbox(options: CanaryOptions = {}): Promise<Availability> {
  const unsupported = unsupportedSystem(process.platform, release());
  if (unsupported) return unsupported;
  if (process.platform !== 'linux') return checkSeatbelt(options);
  const found = {
    bwrap: findProgram('bwrap', options, options.bwrapPath),
    socat: findProgram('socat', options, options.socatPath),
  };
  const missing = (['bwrap', 'socat'] as const).filter((name) => !found[name]);
  if (missing.length > 0) return missingPrograms(missing, options);
  const seccomp = options.allowAllUnixSockets ? undefined : findSeccompHelper();
  return typeof seccomp === 'object' ? seccomp : checkBubblewrap(options, { ...found, seccomp });
}

async function checkBubblewrap(
  options: CanaryOptions,
  linux: { bwrap: string; socat: string; rg?: string; seccomp?: string },
): Promise<Availability> {
  const root = (options.as?.uid ?? process.getuid?.()) === 0;
  const confinement = [
    '--new-session --die-with-parent --unshare-net --unshare-pid --unshare-user --ro-bind / / --dev /dev',
    options.weakerNested ? '--bind /proc /proc' : '--proc /proc',
    root ? '--cap-drop ALL --cap-add CAP_SETFCAP' : '--cap-drop ALL',
  ].flatMap((flags) => flags.split(' '));
  const helper = options.allowAllUnixSockets ? undefined : linux.seccomp;
  // The first line shows that bubblewrap did its part, so a failure after it is the helper's.
  const trial = `readlink /proc/self/ns/net${helper ? ` && exec ${OPEN_HELPER} ${SHELL} -c :` : ''}`;
  const [canary, ...others] = await Promise.all([
    attempt(options, linux.bwrap, [...confinement, SHELL, '-c', trial], helper),
    attempt(options, linux.socat, ['-V']),
    ...(linux.rg ? [attempt(options, linux.rg, ['--version'])] : []),
  ]);
  const network = canary.output.trim();
  const isConfined = network.startsWith('net:') && network !== readlinkSync('/proc/self/ns/net');
  if (canary.failure !== null && !isConfined) return diagnose(canary.failure);
  const broken = others.find(({ failure }) => failure !== null)?.failure;
  if (broken) return diagnose(broken, () => null);
  // The shell names the file only when it could not start it.
  if (helper && canary.failure?.includes(OPEN_HELPER)) return missingHelper(helper);
  if (isConfined) return canary.failure === null ? { available: true } : helperStopped(canary.failure);
  return unavailable(
    'not-confined',
    `${linux.bwrap} did not confine a trial command`,
    'Reinstall bubblewrap.',
  );
}

async function checkSeatbelt(options: CanaryOptions): Promise<Availability> {
  const profile = '(version 1) (allow default) (deny file-read-data (literal "/private/etc/hosts"))';
  const trial = 'cat /private/etc/hosts >/dev/null 2>&1 || echo confined';
  const { output, failure } = await attempt(options, '/usr/bin/sandbox-exec', [
    '-p',
    profile,
    SHELL,
    '-c',
    trial,
  ]);
  if (output.trim() === 'confined') return { available: true };
  const reason = `sandbox-exec did not confine a trial command (${(failure ?? output).trim()})`;
  return unavailable('canary-failed', reason, 'Run outside any other sandbox: macOS does not nest them.');
}

/** `failure` is null for a program that ended well. It gets the file `handed` as its descriptor 3. */
async function attempt(
  { as }: CanaryOptions,
  program: string,
  args: string[],
  handed?: string,
): Promise<{ output: string; failure: string | null }> {
  const extra = handed === undefined ? [] : [openSync(handed, 'r')];
  try {
    const child = spawn(program, args, {
      ...as,
      cwd: '/',
      env: { PATH: SYSTEM_PATH },
      stdio: ['ignore', 'pipe', 'pipe', ...extra],
      signal: AbortSignal.timeout(CANARY_LIMIT_MS),
      killSignal: 'SIGKILL',
    });
    let [output, said] = ['', ''];
    child.stdout?.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(0, MAX_OUTPUT)));
    child.stderr?.on('data', (chunk: Buffer) => (said = (said + chunk.toString()).slice(0, MAX_OUTPUT)));
    const ending = await new Promise<unknown>((resolve) => {
      child.on('error', ({ code }: NodeJS.ErrnoException) =>
        resolve(code === 'ABORT_ERR' ? 'SIGKILL' : code),
      );
      child.on('close', (code, signal) => resolve(signal ?? code));
    });
    return { output, failure: ending === 0 ? null : said || `${program} ended with ${String(ending)}` };
  } finally {
    for (const descriptor of extra) closeSync(descriptor);
  }
}
