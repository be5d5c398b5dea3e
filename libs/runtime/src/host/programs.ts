// The programs that build a sandbox run outside it, so each is pinned to a file that no sandboxed command can replace.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { release } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { containsPath } from '@lockstep/settings';
import { realLocation, selfAndParents } from './paths.js';
import { unavailable, unsupportedSystem, type Unavailable } from './unavailable.js';

const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/sbin', '/sbin', '/run/current-system/sw/bin'];
/** The `PATH` of everything that runs before the command itself. */
export const SYSTEM_PATH = SYSTEM_FOLDERS.join(':');
export const SHELL = '/bin/sh';

const PACKAGES = {
  bwrap: 'bubblewrap',
  socat: 'socat',
  rg: 'ripgrep',
  flock: 'util-linux',
  true: 'coreutils',
};
type Name = keyof typeof PACKAGES;

const MISSING_RUNTIME = unavailable(
  'missing-runtime',
  '@anthropic-ai/sandbox-runtime is not installed',
  'Reinstall Lockstep.',
);

export interface Programs {
  available: true;
  /** srt's own folder. */
  install: string;
  /** Null on macOS, whose sandbox is part of the system. */
  linux: (Record<Name, string> & { seccomp: string }) | null;
}

export interface ProgramSearch {
  /** Default: this process's `PATH`. */
  path?: string;
  /** Folders that the sandboxed command can write. */
  writable?: readonly string[];
  /** An administrator's choices, which replace the search. */
  bwrapPath?: string;
  socatPath?: string;
}

export function findPrograms(search: ProgramSearch = {}): Programs | Unavailable {
  const unsupported = unsupportedSystem(process.platform, release());
  if (unsupported) return unsupported;
  const install = findInstall();
  if (!install) return MISSING_RUNTIME;
  if (process.platform !== 'linux') return { available: true, install, linux: null };

  const system = (name: Name): string =>
    SYSTEM_FOLDERS.map((folder) => join(folder, name)).find(isRunnable) ?? '';
  const found = {
    bwrap: findProgram('bwrap', search, search.bwrapPath),
    socat: findProgram('socat', search, search.socatPath),
    rg: findProgram('rg', search),
    flock: system('flock'),
    true: system('true'),
  };
  const missing = (Object.keys(PACKAGES) as Name[]).filter((name) => !found[name]);
  if (missing.length > 0) return missingPrograms(missing, search);

  const seccomp = findSeccompHelper(install);
  return typeof seccomp === 'string' ? { available: true, install, linux: { ...found, seccomp } } : seccomp;
}

/** Without this helper srt would only warn, and leave Unix sockets open. */
export function findSeccompHelper(install = findInstall()): string | Unavailable {
  if (!install) return MISSING_RUNTIME;
  const seccomp = join(install, 'vendor/seccomp', process.arch, 'apply-seccomp');
  return isRunnable(seccomp) ? seccomp : missingHelper(seccomp);
}

export function missingHelper(seccomp: string): Unavailable {
  const fix = 'Reinstall Lockstep. The helper exists for x64 and arm64 only.';
  return unavailable('missing-seccomp-helper', `the seccomp helper ${seccomp} is missing or cannot run`, fix);
}

/** Its real path, or an empty string. */
export function findProgram(name: Name, search: ProgramSearch, chosen?: string): string {
  const onPath = searchOrder(search.path ?? process.env.PATH ?? SYSTEM_PATH);
  const candidates = chosen ? [chosen] : onPath.map((folder) => join(folder, name));
  const usable = (file: string): boolean =>
    isRunnable(file) &&
    (chosen !== undefined || (basename(file) === name && isPinned(file, search.writable)));
  return candidates.map(realLocation).find(usable) ?? '';
}

export function missingPrograms(names: Name[], { bwrapPath, socatPath }: ProgramSearch): Unavailable {
  const chosen: Partial<Record<Name, string>> = { bwrap: bwrapPath, socat: socatPath };
  const lost = names.map((name) => chosen[name] ?? name).join(', ');
  const where = names.some((name) => !chosen[name]) ? ' on PATH, in a folder that only root can change' : '';
  const packages = names.map((name) => PACKAGES[name]).join(' ');
  const epel = names.includes('rg') ? ' On RHEL and its rebuilds, ripgrep is in EPEL.' : '';
  return unavailable(
    'missing-program',
    `${lost} cannot be found${where}`,
    `Install with \`sudo apt-get install ${packages}\` or \`sudo dnf install ${packages}\`.${epel}`,
  );
}

/** For root the system's folders come first: what a sandboxed command of root's wrote is root's too, so ownership proves nothing. */
function searchOrder(path: string): string[] {
  const folders = path.split(':').filter((folder) => isAbsolute(folder));
  return process.getuid?.() === 0
    ? [...folders.filter((folder) => SYSTEM_FOLDERS.includes(folder)), ...folders]
    : folders;
}

/** Whether no sandboxed command can replace the file or a folder above it. */
function isPinned(file: string, writable: readonly string[] = []): boolean {
  if (SYSTEM_FOLDERS.includes(dirname(file))) return true;
  if (writable.some((folder) => containsPath(folder, file))) return false;
  return selfAndParents(file).every((path) => {
    const { uid, mode } = statSync(path);
    const sticky = (mode & 0o1000) !== 0 && path !== file;
    return uid === 0 && ((mode & 0o022) === 0 || sticky);
  });
}

export function isRunnable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Whether this process is the agent's own executable rather than Node. The server's bundler cannot import `node:sea`. */
export function isSelfContained(): boolean {
  return process.getBuiltinModule('node:sea').isSea();
}

/** The folder of srt's helpers. Looks from this code's own file, or from `here`, never from the working folder. */
export function findInstall(
  here = typeof __filename === 'string' ? __filename : process.argv[1],
): string | null {
  if (isSelfContained()) {
    const beside = join(dirname(process.execPath), 'srt');
    return existsSync(beside) ? beside : null;
  }
  const folders = here
    ? createRequire(realLocation(here)).resolve.paths('@anthropic-ai/sandbox-runtime')
    : null;
  const install = folders?.map((folder) => join(folder, '@anthropic-ai/sandbox-runtime')).find(existsSync);
  return install ? realLocation(install) : null;
}
