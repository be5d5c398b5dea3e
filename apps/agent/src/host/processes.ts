// The processes of this machine: which there are, what each runs, and whether one is still there.
import { readdirSync, readFileSync, readlinkSync, statSync, type Stats } from 'node:fs';
import { posix, win32 } from 'node:path';
import type { Platform } from '@lockstep/model';
import type { Thread } from '@lockstep/threads';
import { currentPlatform } from './layout.js';
import { macosProcesses, windowsProcesses, type ProcessRow } from './process-tables.js';
import type { Root } from './root.js';
import { smallTextOf } from './small-file.js';
import { runSystemProgram, type Commands } from './system-programs.js';

export interface RunningProcess {
  pid: number;
  /** The real uid. Windows has none, and gives -1. */
  uid: number;
  /** On Windows, its owner's profile folder. */
  home?: string;
  /** The kernel's short name for it, which a program can set. */
  name: string;
  /**
   * Linux shows this to the process's own account, so call it with that account's rights. Null for a process that has
   * ended or lives in a container, and on other systems for one that is surely no client.
   */
  program(): Program | null;
}

/** What a process runs, as inside paths. It holds no other part of a command line. */
export interface Program {
  /** Where the system does not tell, the name that it was started by. */
  executable: string;
  /** The file has been deleted, or another has taken its place. Only Linux tells. */
  deleted?: boolean;
  /** For Node or Bun: the words of the command line that may be its script. Any may be something else. */
  scripts: string[];
  /** What Node or Bun shows in the place of its command line, once the script has set a title. */
  title?: string;
  /** With a title, the script is lost. These are where its environment suggests that a command of that name lies. */
  hints: string[];
  /** Tells it from another process with its id, and in milliseconds where that is known. */
  started(): { mark: string; at?: number };
}

/** A client that was seen running. It is plain JSON, which the scan keeps for each account. */
export interface ClientPlace {
  target: 'claude-code' | 'codex';
  path: string;
  version?: string | null;
  /** The processes that run it now, each as its id and start. */
  processes?: string[];
  /** Tells whether the file is still the one that had this version, where nothing beside it says. */
  file?: string;
}

const INTERPRETER = /(^|[\\/])(node|nodejs|node-?\d+|bun)(\.exe)?$/i;
const DELETED = / \(deleted\)$/;
const MAX_WORDS = 20;
/** Linux gives these to programs on every architecture that the clients run on. */
const TICKS_PER_SECOND = 100;

/** Every process, or under `--root` those in the root's own `proc` folder. It never throws. */
export function listProcesses(
  root: Root,
  run: Commands = runSystemProgram,
  platform: Platform = currentPlatform(),
): RunningProcess[] {
  try {
    if (root.folder !== null || platform === 'linux' || platform === 'wsl') return inProcFolder(root);
    const rows = platform === 'macos' ? macosProcesses(run) : windowsProcesses(run);
    return rows.map((row) => {
      const { pid, uid, home, name } = row;
      return { pid, uid, home, name, program: () => programInRow(row, platform === 'macos' ? posix : win32) };
    });
  } catch {
    return [];
  }
}

function inProcFolder(root: Root): RunningProcess[] {
  const proc = root.host('/proc');
  return readdirSync(proc, { withFileTypes: true }).flatMap((entry): RunningProcess[] => {
    if (!/^\d+$/.test(entry.name) || !entry.isDirectory()) return [];
    const status = smallTextOf(`${proc}/${entry.name}/status`);
    const [uid, name = ''] = [/^Uid:\s+(\d+)/m.exec(status)?.[1], /^Name:\s(.*)/m.exec(status)?.[1]];
    if (uid === undefined) return [];
    const pid = Number(entry.name);
    return [{ pid, uid: Number(uid), name, program: () => programInProc(root, proc, pid) }];
  });
}

function programInProc(root: Root, proc: string, pid: number): Program | null {
  const folder = `${proc}/${pid}`;
  const inside = (path: string): string => (posix.isAbsolute(path) && root.inside(path)) || path;
  const wordsOf = (file: string): string[] => smallTextOf(`${folder}/${file}`).split('\0').filter(Boolean);
  // The link is closed for a process that has another group, or has made itself untraceable.
  const target = linkAt(`${folder}/exe`) ?? wordsOf('cmdline')[0];
  if (target === undefined || (root.folder === null && isInContainer(folder))) return null;
  const program: Program = {
    executable: inside(target.replace(DELETED, '')),
    deleted: DELETED.test(target),
    scripts: [],
    hints: [],
    started() {
      const ticks = startIn(smallTextOf(`${folder}/stat`));
      const boot = /^btime (\d+)/m.exec(smallTextOf(`${proc}/stat`))?.[1];
      if (!ticks || !boot) return { mark: ticks };
      return { mark: ticks, at: (Number(boot) + Number(ticks) / TICKS_PER_SECOND) * 1000 };
    },
  };
  if (!INTERPRETER.test(program.executable)) return program;

  const [first = '', ...words] = wordsOf('cmdline').slice(0, MAX_WORDS);
  const from = inside(linkAt(`${folder}/cwd`) ?? '/');
  const placed = (path: string): string => posix.resolve(from, inside(path));
  if (words.length > 0 || INTERPRETER.test(first)) return { ...program, scripts: words.map(placed) };
  const environment = wordsOf('environ');
  const variable = (name: string): string =>
    environment.find((each) => each.startsWith(`${name}=`))?.slice(name.length + 1) ?? '';
  const title = first.trim();
  // A shell sets `_` to the command that it starts, and npx puts the package's own folder first on the path.
  const folders = [...variable('PATH').split(':').slice(0, MAX_WORDS), 'node_modules/.bin'];
  const hints = [variable('_'), ...folders.map((each) => posix.join(each, title))].map(placed);
  return { ...program, title, hints };
}

/** A container has managed settings of its own, and its paths mean other files here. */
function isInContainer(folder: string): boolean {
  const [theirs, ours] = [statAt(`${folder}/root`), statAt('/')];
  return theirs !== undefined && (theirs.dev !== ours?.dev || theirs.ino !== ours.ino);
}

function programInRow(row: ProcessRow, paths: typeof posix): Program | null {
  if (row.commandLine === undefined) return null;
  const { name, commandLine, workingFolder, startedAt } = row;
  // The words were joined by spaces, so a path with one in it is only there as a run of several.
  const words = commandLine.replaceAll('"', '').trim().split(' ').slice(0, MAX_WORDS);
  const [first = name] = words;
  const program: Program = {
    executable: row.executable ?? (paths.isAbsolute(first) ? first : name),
    scripts: [],
    hints: [],
    started: () => ({ mark: String(startedAt), at: startedAt }),
  };
  if (!INTERPRETER.test(program.executable)) return program;
  const placed = (path: string): string[] => {
    if (paths.isAbsolute(path)) return [paths.normalize(path)];
    return workingFolder === undefined ? [] : [paths.join(workingFolder, path)];
  };
  // What follows a title is left over from the environment.
  if (/^[\w-]+$/.test(first) && !INTERPRETER.test(first))
    return { ...program, title: first, hints: placed(`node_modules/.bin/${first}`) };
  const runs = words.flatMap((_, start) =>
    words.slice(start, start + 4).map((_word, more) => words.slice(start, start + more + 1).join(' ')),
  );
  return { ...program, scripts: runs.flatMap(placed) };
}

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

function statAt(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Whether any account has a process with this id. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** When a process started, in Linux's own ticks. Empty where that cannot be told. */
export function startOf(pid: number): string {
  try {
    return startIn(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return '';
  }
}

function startIn(stat: string): string {
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? '';
}

/** A killed run sends no notice of its end, so this looks for its process. The start time tells a reused id apart. */
export function stillRuns({ pid, started }: Thread['runs'][number]): boolean {
  return isAlive(pid) && startOf(pid) === started;
}
