// On Linux, srt stops a protected path from being created by mounting over it, which needs a placeholder to mount on.
// srt's own placeholders break `git add`, and a launcher that ends deletes them while others still run, which lifts the
// others' mounts. So they are made here first, as empty folders that git never lists, and held with a shared lock.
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
import { ALWAYS_PROTECTED, HOME_FILES } from '../srt/mounts.js';

/** Marks a placeholder as Lockstep's, so that whichever launcher ends last removes it. */
const STICKY = 0o1000;
const ATTEMPTS = 20;

export interface Placeholders {
  /** What to remove once nobody holds it, deepest first. */
  removable: string[];
  /** Their locked descriptors. */
  files: number[];
  /** Missing paths inside a read-only folder. They need no protection, and srt would fail to mount on them. */
  needless: string[];
  release(): void;
}

interface Wanted {
  denyWrite: readonly string[];
  writable: readonly string[];
  cwd: string;
  home: string;
  flock: string;
  /** The placeholders last as long as a client's session, so they must not get in the way of the client or its user. */
  forSession?: boolean;
}

/** The missing or empty start-up files that a session leaves unprotected, as placeholders would be in the user's way all day. */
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
  const all = [...ALWAYS_PROTECTED.map((name) => join(cwd, name)), ...denyWrite]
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
    let complete = true;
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
          complete = false;
      }
    }
    await share([...held.values()], flock);
    for (const [path, file] of held) {
      if (lstatSync(path, { throwIfNoEntry: false })?.ino === fstatSync(file).ino) continue;
      held.delete(path);
      closeSync(file);
      complete = false;
    }
    if (!complete) continue;
    const deepestFirst = [...removable].sort((a, b) => b.length - a.length);
    const files = deepestFirst.flatMap((path) => held.get(path) ?? []);
    const needless = all.filter((path) => !targets.has(path) && !existsSync(path));
    return { removable: deepestFirst, files, needless, release };
  }
  release();
  throw new Error(`the protected paths in ${cwd} keep being removed`);
}

/** Whether to try again: an entry of `folder` can be made, so a missing one was removed by a launcher that is ending. */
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
  const script = `flock=$1; shift
for file; do "$flock" -s -w 30 "$file" & locking="$locking $!"; done
for each in $locking; do wait "$each" || exit; done`;
  const numbers = files.map((_, index) => String(index + 3));
  const child = spawn(SHELL, ['-c', script, 'lockstep-hold', flock, ...numbers], {
    stdio: ['ignore', 'ignore', 'ignore', ...files],
    env: {},
  });
  const [code] = (await once(child, 'exit')) as [number | null];
  if (code !== 0) throw new Error('the placeholders of its protected paths cannot be locked');
}
