// Finds clients among an account's processes, wherever they are installed, and keeps their places for later scans.
import type { Stats } from 'node:fs';
import type { Account } from '../host/accounts.js';
import { under, type DiskFiles, type Files } from '../host/files.js';
import type { ClientPlace, Program, RunningProcess } from '../host/processes.js';
import type { ClientSession } from '../state/client-sessions.js';
import { CLAUDE_CODE } from './claude-code/clients.js';
import { configurationOf } from './claude-code/settings-files.js';
import { CODEX } from './codex/clients.js';
import {
  byVersion,
  copyAround,
  distinct,
  folderOf,
  isSystemCopy,
  type ClientKind,
} from './installed-clients.js';
import { fileVersion } from './packaged-version.js';

const KINDS = [CLAUDE_CODE, CODEX];
const MAX_PLACES = 50;
/** Remembered for each place. */
const MAX_PROCESSES = 50;
/** A process's start is known only to the second. */
const SLACK_MS = 2000;
const SEARCH = { depth: 3, entries: 5000 };

/** One process that runs a client. */
interface Session {
  kind: ClientKind;
  pid: number;
  program: Program;
  /** The real path of the client's program or script. */
  file: string;
}

/**
 * The clients that this account runs now, and those of `remembered` that are still installed. Call it with the
 * account's own rights, and keep the result as the next scan's `remembered`.
 *
 * @param sessions Those that Claude Code reported, which may have ended before any scan.
 */
export function findClientPlaces(
  files: DiskFiles,
  { uid, home }: Account,
  processes: readonly RunningProcess[],
  remembered: readonly ClientPlace[],
  sessions: readonly Pick<ClientSession, 'program' | 'configuration'>[] = [],
): ClientPlace[] {
  const started = [...new Set(sessions.flatMap(({ program }) => program ?? []))];
  const moved = [...new Set(sessions.flatMap(({ configuration }) => configuration ?? []))];
  const configurations = [configurationOf(home).folder, ...moved.slice(0, MAX_PLACES)];
  let scriptsInHome: string[] | undefined;
  const search = (): string[] => (scriptsInHome ??= searchForScripts(files, home));
  const running = ownedBy({ uid, home }, processes)
    .flatMap((each) => sessionsOf(files, each, search))
    .flatMap((session) => placeOf(files, configurations, session, remembered) ?? []);
  const kept = remembered.flatMap((place) => placeNow(files, place) ?? []);
  const known = [...running, ...kept];
  // Anyone can forge a report, so the version is the file's own, and such a copy takes no other's place in the list.
  const reported = started
    .slice(0, Math.max(MAX_PLACES - known.length, 0))
    .filter((path) => !known.some((place) => place.path === path))
    .flatMap((path) => placeNow(files, { target: CLAUDE_CODE.target, path }) ?? [])
    .filter(({ version }) => version);
  // Oldest first, so that many copies cannot crowd out the one that matters.
  return joined([...known, ...reported])
    .sort(byVersion)
    .slice(0, MAX_PLACES);
}

/** The files of the clients that this account runs now, sorted. It searches no folder, and reads no version. */
export function runningClients(
  files: Files,
  account: Account,
  processes: readonly RunningProcess[],
): string[] {
  const sessions = ownedBy(account, processes).flatMap((each) => sessionsOf(files, each, () => []));
  return [...new Set(sessions.map(({ file }) => file))].sort();
}

function ownedBy(
  { uid, home }: Pick<Account, 'uid' | 'home'>,
  processes: readonly RunningProcess[],
): RunningProcess[] {
  return processes.filter(
    (each) => each.uid === uid && (each.home ?? home).toLowerCase() === home.toLowerCase(),
  );
}

function sessionsOf(files: Files, running: RunningProcess, search: () => string[]): Session[] {
  const program = running.program();
  if (!program) return [];
  const { executable, scripts, title, hints } = program;
  const session = (kind: ClientKind, file: string): Session => ({ kind, pid: running.pid, program, file });

  // Until it became a native program, Claude Code ran under Node and wrote its name over the command line.
  if (title === CLAUDE_CODE.command) {
    const hinted = hints.map((path) => files.find(path).path).find((path) => isClientScript(files, path));
    const found = hinted === undefined ? search() : [hinted];
    return (found.length > 0 ? found : [executable]).map((file) => session(CLAUDE_CODE, file));
  }
  for (const kind of KINDS) {
    if (kind.program.test(executable))
      return isDesktopApp(files, executable) ? [] : [session(kind, executable)];
  }
  // Codex's script only starts the program, which is then a process of its own.
  const script = scripts
    .filter((path) => CLAUDE_CODE.program.test(path))
    .map((path) => files.find(path).path)
    .find(
      (path) => isClientScript(files, path) || /[\\/]@anthropic-ai[\\/]claude-code[\\/]cli\.js$/.test(path),
    );
  return script === undefined ? [] : [session(CLAUDE_CODE, script)];
}

function isClientScript(files: Files, path: string): boolean {
  return (
    /[\\/]cli\.js$/.test(path) &&
    files.find(path).stats !== undefined &&
    copyAround(files, CLAUDE_CODE, path) !== undefined
  );
}

/** The desktop apps have their clients' names. They are built on Electron, which has this file beside its program. */
function isDesktopApp(files: Files, executable: string): boolean {
  const isStoreApp = /\\WindowsApps\\[^\\]+\\app\\[^\\]+$/i.test(executable);
  return isStoreApp || files.find(under(folderOf(executable), 'resources/app.asar')).stats !== undefined;
}

/** Packages near the top of a home that hold the client as a script. Each is too old, whichever of them runs. */
function searchForScripts(files: DiskFiles, home: string): string[] {
  const folders = [{ path: home, depth: 0 }];
  let left = SEARCH.entries;
  for (const { path, depth } of folders) {
    for (const name of depth < SEARCH.depth && left > 0 ? files.peek(path).names : []) {
      if (left-- <= 0) break;
      // On macOS, looking into Library can make the system ask the user.
      if (/^(node_modules|\.git|\.cache|Library)$/.test(name)) continue;
      const { stats, links } = files.find(under(path, name));
      if (stats?.isDirectory() && links.length === 0)
        folders.push({ path: under(path, name), depth: depth + 1 });
    }
  }
  return folders
    .flatMap(({ path }) =>
      [`node_modules/${CLAUDE_CODE.npmPackage}/cli.js`, 'cli.js'].map((each) => under(path, each)),
    )
    .map((path) => files.find(path).path)
    .filter((path) => isClientScript(files, path));
}

/** The version is that of what runs, which an update since the start has not changed. */
function placeOf(
  files: Files,
  configurations: readonly string[],
  { kind, pid, program, file }: Session,
  remembered: readonly ClientPlace[],
): ClientPlace | undefined {
  const { mark, at } = program.started();
  const [target, processes] = [kind.target, [`${pid}@${mark}`]];
  const { stats } = files.find(file);
  const told = file === program.executable ? program.deleted : undefined;
  const isReplaced = !stats || (told ?? madeAt(stats) > (at ?? Infinity) + SLACK_MS);
  const around = copyAround(files, kind, file);
  const copy = isReplaced ? kind.namedCopy(file) : around;
  if (copy?.version) return { target, ...copy, processes };

  const path = around?.path ?? file;
  const identity = isReplaced ? undefined : identityOf(stats);
  const earlier = remembered.find(
    (place) =>
      place.version && (place.processes?.includes(`${pid}@${mark}`) || (identity && place.file === identity)),
  );
  const version =
    earlier?.version ??
    configurations.map((folder) => kind.recordedVersion?.(files, folder, pid, mark)).find(Boolean) ??
    (isReplaced ? null : fileVersion(file));
  if (version === null && !isReplaced && isSystemCopy(files, kind, path)) return undefined;
  return { target, path, version, processes, ...(identity && { file: identity }) };
}

/** A remembered place as it is now. Undefined once it holds no client that a scan would otherwise miss. */
function placeNow(
  files: Files,
  { target, path, version = null, file }: ClientPlace,
): ClientPlace | undefined {
  const kind = KINDS.find((each) => each.target === target);
  // An update leaves these behind unused, and the scan finds the one that is in use.
  if (!kind || kind.superseded.test(path.replaceAll('\\', '/'))) return undefined;
  const { stats, obstacle } = files.find(path);
  // Closing the folder hides nothing.
  if (obstacle) return { target, path, version, file };
  if (!stats) return undefined;
  const copy = copyAround(files, kind, path);
  if (copy) return { target, ...copy };
  if (!stats.isFile() || !kind.program.test(path) || isSystemCopy(files, kind, path)) return undefined;
  const identity = identityOf(stats);
  return { target, path, version: file === identity ? version : fileVersion(path), file: identity };
}

/** One place for each copy, with all its processes. */
function joined(places: readonly ClientPlace[]): ClientPlace[] {
  // A client starts helpers from its own program, and they keep no record of their version.
  const told = places.map((place) => ({
    ...place,
    version:
      place.version ??
      places.find(({ file, version }) => version && file && file === place.file)?.version ??
      null,
  }));
  return distinct(told).map((copy) => {
    const same = told.filter(({ path, version }) => path === copy.path && version === copy.version);
    const processes = same.flatMap((place) => place.processes ?? []).slice(0, MAX_PROCESSES);
    return { ...copy, ...(processes.length > 0 && { processes }) };
  });
}

/** npm gives every file the same old time of change, so the time at which it was made counts too. */
function madeAt({ birthtimeMs, mtimeMs }: Stats): number {
  return Math.max(birthtimeMs, mtimeMs);
}

function identityOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}`;
}
