import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { CommandError, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';

const MAX_LINKS = 40;
/** An absolute path with no empty name, `.` or `..` in it. */
const NORMAL = /^(?!.*\/\.{0,2}(?:\/|$))\//s;

/**
 * The file system that the agent works on: the machine's own, or the folder given with `--root`.
 * An "inside" path is written as it looks from within; a "host" path is one that can be opened.
 */
export class Root {
  private constructor(
    /** Null for the machine itself. */
    readonly folder: string | null,
    /** The uid that counts as root: under `--root`, the folder's owner. */
    readonly owner: number,
  ) {}

  static open(folder: string | undefined): Root {
    if (folder === undefined) return new Root(null, 0);
    if (process.platform === 'win32') throw usageError('--root does not work on Windows.');
    const stats = existsSync(folder) ? statSync(folder) : undefined;
    if (!stats?.isDirectory()) throw usageError(`--root "${folder}" is not a folder.`);
    const real = realpathSync(folder);
    return new Root(real === '/' ? null : real, stats.uid);
  }

  static of(command: Command): Root {
    return Root.open(command.optsWithGlobals<{ root?: string }>().root);
  }

  /** The `--root` that gives another process the same root, with the same owner. */
  get flag(): string | undefined {
    return this.folder ?? (this.owner === 0 ? undefined : '/');
  }

  /** In a sandbox's user namespace root has no uid, so whoever seems to own `/etc` stands for it. */
  seenFromSandbox(): Root {
    if (process.platform !== 'linux') return this;
    return new Root(this.folder, statSync(this.folder ?? '/etc').uid);
  }

  /** Where an inside path lies, with no link followed. */
  place(path: string): string {
    if (this.folder === null) return path;
    return NORMAL.test(path) ? this.folder + path : join(this.folder, posix.resolve('/', path));
  }

  /** The host path that opens an inside path. Links are followed as a chroot would, so none leads out. */
  host(path: string): string {
    if (this.folder === null) return path;
    let [reached, links] = ['/', 0];
    const ahead = path.split('/');
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      const next = posix.join(reached, name);
      const target = linkTarget(this.place(next));
      if (target === null) {
        reached = next;
        continue;
      }
      if (++links > MAX_LINKS)
        throw Object.assign(new Error(`Too many links in ${path}.`), { code: 'ELOOP' });
      if (isAbsolute(target)) reached = '/';
      // A link that was made outside `--root` has that folder at the start of its target.
      ahead.unshift(...((isAbsolute(target) && this.inside(target)) || target).split('/'));
    }
    return this.place(reached);
  }

  /** The host path of a folder entry itself, even when it is a link. */
  entry(path: string): string {
    return this.folder === null ? path : join(this.host(posix.dirname(path)), posix.basename(path));
  }

  /** How a host path looks from inside, or null when it lies outside. */
  inside(hostPath: string): string | null {
    if (this.folder === null) return hostPath;
    const path = relative(this.folder, hostPath);
    return path === '..' || path.startsWith(`..${sep}`) || isAbsolute(path) ? null : `/${path}`;
  }

  standsForRoot(uid: number): boolean {
    return uid === 0 || uid === this.owner;
  }

  /** Windows has no uid: there, the folders' own access lists refuse other callers. */
  get callerIsRoot(): boolean {
    return this.standsForRoot(process.geteuid?.() ?? 0);
  }

  requireRoot(command: string): void {
    if (this.callerIsRoot) return;
    const who = this.folder === null ? 'root' : `root or the owner of ${this.folder}`;
    throw new CommandError('needs-root', `Only ${who} can run "${command}". Try it with sudo.`);
  }
}

function linkTarget(hostPath: string): string | null {
  try {
    // Asked first, since `readlink` throws for what is no link, and making that error costs more than both calls.
    return lstatSync(hostPath, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(hostPath) : null;
  } catch {
    return null;
  }
}
