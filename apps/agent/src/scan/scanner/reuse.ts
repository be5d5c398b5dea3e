// Lets the daemon's scans read and judge only the accounts and projects that changed. It relies on no file watch: a
// result is reused only after every path that it came from has been looked at again, with the account's rights.
import { mkdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '@lockstep/protocol';
import { isSelfContained, type Note } from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import type { DiskFiles, MountOptions, Place } from '../../host/files.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import type { ProjectReuse } from '../../targets/claude-code/settings-files.js';
import type { ReuseMode } from '../messages.js';
import { digestOf } from './digest.js';
import { asAccount } from './rights.js';

const FOLDER = join(LAYOUT.privateFolder, 'scans');
/** For one account, in characters. A larger record is not kept. */
const MAX_RECORD = 32 * 2 ** 20;
/**
 * Linux's numbers for ext2 to ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlays. These move a file's ctime with every
 * write, and no user can set it back. A network or FUSE file system promises neither.
 */
const FAITHFUL = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630];
/** A second write this soon after the first may get the same ctime. Some disks keep only whole seconds. */
const TICK_MS = { fine: 50, coarse: 2000 };

/** One account's last scan. It holds results and hashes, and nothing else of the account's files. */
interface Saved {
  /** Of all that every project is judged by. */
  context: string;
  /** Null if the result must not be reused as a whole. */
  whole: {
    inputs: string;
    /** Each real path that the scan looked at, parents first: how it looked, and whether its names were read. */
    paths: [path: string, mark: string, listed?: true][];
    result: unknown;
  } | null;
  /** Where each path led that the evaluator asked about. It remembers answers, so any project may depend on any. */
  realPaths: [path: string, real: string][];
  /** By the hash of the account's own settings, then by folder: how the project's files looked, and their notes. */
  projects: Record<string, Record<string, [marks: string, notes: Note[]]>>;
}

/** What the scan of one account may reuse. */
export interface Reuse {
  /** Gives the last result if `inputs` and the disk are as they were. `work` may depend on nothing else. */
  whole<T>(inputs: unknown, work: () => T): T;
  /** For the projects of an account with these settings of its own. */
  projects?: (own: unknown) => ProjectReuse | undefined;
}

export type AccountRunner = <T>(account: Account, work: (files: DiskFiles, reuse: Reuse) => T) => T;

/**
 * Runs work with each account's rights. The records are read and written outside those, and only root can read them.
 *
 * @param context All that the results depend on and that is the same for every account.
 */
export function accountRunner(
  root: Root,
  job: { kind: string; reuse?: ReuseMode },
  context: unknown,
  mounts: MountOptions,
): AccountRunner {
  const folder = root.entry(FOLDER);
  const shared = job.reuse && process.platform === 'linux' && digestOf([VERSION, context]);
  // Before any account, so that a record never outlives a full scan that could not confirm it.
  if (job.reuse === 'renew') attempt(() => rmSync(folder, { recursive: true, force: true }));
  return (account, work) => {
    if (!shared)
      return asAccount(root, account, (files) => work(files, { whole: (_, all) => all() }), mounts);
    const file = join(folder, `${job.kind}-${digestOf([account.name, account.uid])}.json`);
    const before = attempt(() => JSON.parse(readFileSync(file, 'utf8')) as Saved);
    const { result, saved } = asAccount(
      root,
      account,
      (files) => {
        const own = digestOf([shared, account.name, account.home, files.rights]) ?? '';
        const reuse = new AccountReuse(root, files, own, before?.context === own ? before : undefined);
        return { result: work(files, reuse), saved: reuse.saved };
      },
      mounts,
    );
    if (saved) store(folder, file, saved);
    return result;
  };
}

/** Not synced: a file that a crash cuts off is no JSON, and a daemon's first scan reuses nothing. */
function store(folder: string, file: string, saved: Saved): void {
  // Not its parents, which an uninstall may have removed.
  attempt(() => mkdirSync(folder, 0o700));
  try {
    const text = JSON.stringify(saved);
    if (text.length <= MAX_RECORD) return writeFileSync(file, text, { mode: 0o600 });
  } catch {
    // As on a full disk, where reports need the room more.
  }
  attempt(() => rmSync(file, { force: true }));
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

class AccountReuse implements Reuse {
  /** Set once the account has been scanned anew. */
  saved: Saved | undefined;
  private readonly startedAt = Date.now();
  private readonly faithful = new Map<number, boolean>();
  private readonly realPaths = new Map<string, string>();
  private readonly judged: Saved['projects'] = {};
  private known: Saved['projects'] = {};

  constructor(
    private readonly root: Root,
    private readonly files: DiskFiles,
    private readonly context: string,
    private readonly before: Saved | undefined,
  ) {}

  whole<T>(given: unknown, work: () => T): T {
    const { files, before, context } = this;
    const inputs = digestOf(given);
    const isSame = ([path, mark, listed]: [string, string, true?]): boolean =>
      markOf(files.lookAt(path), listed) === mark;
    if (before?.whole?.inputs === inputs && before.whole.paths.every(isSame)) return before.whole.result as T;

    if (before?.realPaths.every(([path, real]) => this.realPath(path) === real)) this.known = before.projects;
    const result = work();
    const { looked, listed } = files.trail;
    const isSure = inputs !== null && looked.every((each) => this.isSettled(each, listed.has(each.path)));
    const paths = looked.map((each): [string, string, true?] =>
      listed.has(each.path) ? [each.path, markOf(each, true), true] : [each.path, markOf(each)],
    );
    const whole = isSure ? { inputs, paths, result } : null;
    this.saved = { context, whole, realPaths: [...this.realPaths], projects: this.judged };
    return result;
  }

  readonly projects = (own: unknown): ProjectReuse | undefined => {
    const key = digestOf(own);
    if (key === null) return undefined;
    const [known, judged] = [this.known[key] ?? {}, (this.judged[key] ??= {})];
    /** The marks of the projects that are read now, and whose notes can stand for their files. */
    const fresh = new Map<string, string>();
    return {
      sourcesOf: (folder, paths, read) => {
        const places = paths.map((path) => this.files.find(path));
        const marks = places.map((place, at) => `${paths[at]}\0${markOf(place)}`).join('\0');
        if (known[folder]?.[0] === marks) {
          judged[folder] = known[folder];
          for (const place of places) this.files.watchFile(place);
          return [];
        }
        const sources = read();
        if (sources.every(isSelfContained) && places.every((place) => this.isSettled(place)))
          fresh.set(folder, marks);
        return sources;
      },
      notesOf(folder, judge) {
        const [notes, marks] = [judged[folder]?.[1] ?? judge(), fresh.get(folder)];
        if (marks !== undefined) judged[folder] = [marks, notes];
        return notes;
      },
      realPath: (path) => this.realPath(path),
    };
  };

  private realPath(path: string): string {
    const real = this.files.find(path).path;
    this.realPaths.set(path, real);
    return real;
  }

  /** Whether any later change to it is certain to change its mark. */
  private isSettled({ path, stats, folder }: Place, listed = false): boolean {
    if (this.files.trail.unsure.has(path)) return false;
    if (!stats || (stats.isDirectory() && !listed)) return true;
    const { ctimeMs, dev } = stats;
    if (ctimeMs > this.startedAt - (ctimeMs % 1000 === 0 ? TICK_MS.coarse : TICK_MS.fine)) return false;
    if (!this.faithful.has(dev)) {
      const probe = stats.isSymbolicLink() && folder ? folder.path : path;
      this.faithful.set(dev, FAITHFUL.includes(attempt(() => statfsSync(this.root.place(probe)).type) ?? 0));
    }
    return this.faithful.get(dev) === true;
  }
}

/** How something looks from outside. A folder's times count only if its names were read, since any file moves them. */
function markOf({ stats, obstacle = '' }: Place, listed = false): string {
  if (!stats) return obstacle;
  const { dev, ino, mode, uid, gid, size, mtimeMs, ctimeMs } = stats;
  const identity = `${dev}:${ino}:${mode}:${uid}:${gid}`;
  return stats.isDirectory() && !listed ? identity : `${identity}:${size}:${mtimeMs}:${ctimeMs}`;
}
