// Whether a sandbox can start here. Programs can be present and still fail, so a canary is run.
import { execFile } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { release } from 'node:os';
import {
  findProgram,
  findPrograms,
  missingPrograms,
  SHELL,
  SYSTEM_PATH,
  type ProgramSearch,
} from './programs.js';
import { diagnose, unavailable, unsupportedSystem, type Unavailable } from './unavailable.js';

export type Availability = { available: true } | Unavailable;

export interface CanaryOptions extends ProgramSearch {
  /** Root may run the canary as someone else: limits on user namespaces often spare root. */
  as?: { uid: number; gid: number };
  /** `sandbox.enableWeakerNestedSandbox`: the host's /proc is used, as containers may require. */
  weakerNested?: boolean;
}

const CANARY_LIMIT_MS = 20_000;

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

/** The same for Claude Code's own sandbox, which brings its seccomp helper and ripgrep with it. */
export async function checkClientSandbox(options: CanaryOptions = {}): Promise<Availability> {
  const unsupported = unsupportedSystem(process.platform, release());
  if (unsupported) return unsupported;
  if (process.platform !== 'linux') return checkSeatbelt(options);
  const found = {
    bwrap: findProgram('bwrap', options, options.bwrapPath),
    socat: findProgram('socat', options, options.socatPath),
  };
  const missing = (['bwrap', 'socat'] as const).filter((name) => !found[name]);
  return missing.length > 0 ? missingPrograms(missing, options) : checkBubblewrap(options, found);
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
  const trial = [...(linux.seccomp ? [linux.seccomp] : []), SHELL, '-c', 'readlink /proc/self/ns/net'];
  const [canary, ...others] = await Promise.all([
    attempt(options, linux.bwrap, [...confinement, ...trial]),
    attempt(options, linux.socat, ['-V']),
    ...(linux.rg ? [attempt(options, linux.rg, ['--version'])] : []),
  ]);
  if (!canary.ok) return diagnose(canary.output);
  const broken = others.find(({ ok }) => !ok);
  if (broken) return diagnose(broken.output, () => null);
  const network = canary.output.trim();
  if (network.startsWith('net:') && network !== readlinkSync('/proc/self/ns/net')) return { available: true };
  return unavailable(
    'not-confined',
    `${linux.bwrap} did not confine a trial command`,
    'Reinstall bubblewrap.',
  );
}

async function checkSeatbelt(options: CanaryOptions): Promise<Availability> {
  const profile = '(version 1) (allow default) (deny file-read-data (literal "/private/etc/hosts"))';
  const trial = 'cat /private/etc/hosts >/dev/null 2>&1 || echo confined';
  const { output } = await attempt(options, '/usr/bin/sandbox-exec', ['-p', profile, SHELL, '-c', trial]);
  if (output.trim() === 'confined') return { available: true };
  const reason = `sandbox-exec did not confine a trial command (${output.trim()})`;
  return unavailable('canary-failed', reason, 'Run outside any other sandbox: macOS does not nest them.');
}

function attempt(
  { as }: CanaryOptions,
  program: string,
  args: string[],
): Promise<{ ok: boolean; output: string }> {
  const options = { ...as, cwd: '/', env: { PATH: SYSTEM_PATH }, timeout: CANARY_LIMIT_MS };
  return new Promise((resolve) => {
    execFile(program, args, { ...options, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      const failure = stderr || `${program} ended with ${error?.signal ?? error?.code}`;
      resolve({ ok: !error, output: error ? failure : stdout });
    });
  });
}
