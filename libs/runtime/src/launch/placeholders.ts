// On Linux a path is kept from being created by mounting over it, which needs something to mount on. srt's own
// stand-ins are device files that break `git add`, and each launcher deletes them under the others, which lifts their
// mounts. So they are made here first: as empty folders, which git never lists, and held with a shared lock.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  type Stats,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { containsPath } from '@lockstep/settings';
import { SHELL } from '../host/programs.js';
import { realLocation, selfAndParents } from '../host/paths.js';

/** Of what srt protects in the working folder, these do little or nothing anywhere but in a home folder. */
const HOME_FILES = '.gitconfig .gitmodules .bashrc .bash_profile .zshrc .zprofile .profile .ripgreprc'.split(
  ' ',
);
export const MCP_FILE = '.mcp.json';
/** All that srt protects there, whatever its configuration says. */
const BUILT_IN = [...HOME_FILES, MCP_FILE, ...'.vscode .idea .claude/commands .claude/agents'.split(' ')];
/** Marks a placeholder as Lockstep's, so that whichever launcher ends last removes it. */
const STICKY = 0o1000;
const ATTEMPTS = 20;

export interface Placeholders {
  /** What to remove once nobody holds it, deepest first. */
  removable: string[];
  /** Their locked descriptors. */
  files: number[];
  /** Missing paths in a read-only folder. Below a denied folder srt would mount on them, which cannot be done. */
  needless: string[];
  release(): void;
}

interface Wanted {
  denyWrite: readonly string[];
  writable: readonly string[];
  cwd: string;
  home: string;
  flock: string;
  /** They stand for as long as a client's session, so the client and its user must be able to work round them. */
  forSession?: boolean;
}

/** What a session leaves unprotected: it is missing or empty, and a placeholder would be in its user's way all day. */
export function sparedIn(cwd: string, home: string): string[] {
  const isVacant = (path: string): boolean => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return !stats || (stats.isFile() && stats.size === 0);
  };
  return cwd === home ? [] : HOME_FILES.map((name) => join(cwd, name)).filter(isVacant);
}

export async function holdPlaceholders({
  denyWrite,
  writable,
  cwd,
  home,
  flock,
  forSession = false,
}: Wanted): Promise<Placeholders> {
  const isWritable = (path: string): boolean => writable.some((root) => containsPath(root, dirname(path)));
  const spared = forSession ? sparedIn(cwd, home) : [];
  const all = [...BUILT_IN.map((name) => join(cwd, name)), ...denyWrite]
    .filter((path) => !spared.includes(path))
    .map(realLocation);
  const denied = new Set(all);
  // Nothing can be made inside a read-only folder anyway.
  const targets = new Set(
    all.filter((path) => !selfAndParents(dirname(path)).some((each) => denied.has(each))),
  );
  const parents = new Set([...targets].flatMap((path) => selfAndParents(dirname(path))));
  const paths = [...new Set([...parents, ...targets])].filter(isWritable).sort((a, b) => a.length - b.length);
  // Shells, git and the client fail on a folder where they expect their own settings.
  const asFile = (path: string): boolean =>
    !parents.has(path) &&
    (/\/\.git\/(.*\/)?config(\.worktree)?$/.test(path) ||
      (forSession && path.endsWith('.json')) ||
      (dirname(path) === home && /^\.(gitconfig|.*rc|.*profile)$/.test(basename(path))));

  const held = new Map<string, number>();
  const removable = new Set<string>();
  const release = (): void => held.forEach((file, path) => held.delete(path) && closeSync(file));
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    let settled = true;
    for (const path of paths.filter((each) => !held.has(each))) {
      try {
        const made = create(path, asFile(path));
        const stats = lstatSync(path);
        const ours = made || isMarked(stats);
        // Some file systems keep no sticky bit, so any empty folder may be another launcher's.
        if (!ours && !(stats.isDirectory() && targets.has(path) && readdirSync(path).length === 0)) continue;
        held.set(path, openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
        if (ours) removable.add(path);
      } catch (error) {
        // Anything else means that nothing can be made there, and srt sees to that.
        if ((error as NodeJS.ErrnoException).code === 'ENOENT' && canHold(dirname(path), removable))
          settled = false;
      }
    }
    await share([...held.values()], flock);
    for (const [path, file] of held) {
      if (lstatSync(path, { throwIfNoEntry: false })?.ino === fstatSync(file).ino) continue;
      held.delete(path);
      closeSync(file);
      settled = false;
    }
    if (!settled) continue;
    const deepestFirst = [...removable].sort((a, b) => b.length - a.length);
    const files = deepestFirst.flatMap((path) => held.get(path) ?? []);
    const needless = all.filter((path) => !targets.has(path) && !existsSync(path));
    return { removable: deepestFirst, files, needless, release };
  }
  release();
  throw new Error(`the protected paths in ${cwd} keep being removed`);
}

/** Whether a missing entry of `folder` was lost to a launcher that is ending, rather than impossible to make. */
function canHold(folder: string, removable: ReadonlySet<string>): boolean {
  return removable.has(folder) || lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === true;
}

function create(path: string, asFile: boolean): boolean {
  try {
    if (asFile) closeSync(openSync(path, 'wx', STICKY | 0o644));
    else mkdirSync(path, STICKY | 0o755);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

export function isVacantOrPlaceholder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return !stats || (stats.isFile() && isMarked(stats));
}

function isMarked(stats: Stats): boolean {
  const marked = (stats.mode & (STICKY | 0o022)) === STICKY;
  return marked && (stats.isDirectory() || (stats.isFile() && stats.size === 0));
}

/** The locks belong to the open files, so they outlive `flock` and end with this process. */
async function share(files: number[], flock: string): Promise<void> {
  if (files.length === 0) return;
  const script = 'flock=$1; shift; for file; do "$flock" -s -w 30 "$file" || exit; done';
  const numbers = files.map((_, index) => String(index + 3));
  const child = spawn(SHELL, ['-c', script, 'lockstep-hold', flock, ...numbers], {
    stdio: ['ignore', 'ignore', 'ignore', ...files],
    env: {},
  });
  const [code] = (await once(child, 'exit')) as [number | null];
  if (code !== 0) throw new Error('the placeholders of its protected paths cannot be locked');
}
