// A folder's git repository and its working trees, from git's own files. Running git would obey the repository's
// configuration.
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Gap } from '@lockstep/targets';
import { textOf, type Files } from '../../host/files.js';

/** What the client makes of the repository round the folder that it starts in. */
export interface SessionRepository {
  /** The top of the working tree. */
  top: string;
  /** The top of the main working tree, for a linked worktree too. For a bare repository it is the git folder. */
  main: string;
  /** The git folder that the client opens to commands. It does so only at the top of a linked worktree. */
  sharedGit?: string;
}

/** Turns a path that git wrote on the host into an inside path. */
type Inside = (path: string) => string;

const GIT_DIR = /^gitdir:(.+)/;

/**
 * `folder` is a real path. Any command can write a `.git` file, so the client believes one only if the place that it
 * names points back. That of a submodule or a separate git folder does not, and so opens nothing.
 */
export function repositoryOf(files: Files, folder: string, inside: Inside): SessionRepository | undefined {
  const top = topOf(files, folder);
  if (top === undefined) return undefined;
  const marker = join(top, '.git');
  const own = files.find(marker).stats?.isFile() ? pointer(files, inside, marker, GIT_DIR) : undefined;
  if (own === undefined || basename(dirname(own)) !== 'worktrees') return { top, main: top };

  const real = (path: string | undefined): string | undefined => path && files.find(path).path;
  const [store, back] = [dirname(dirname(own)), pointer(files, inside, join(own, 'gitdir'))];
  if (real(back) !== marker) return { top, main: top };
  const isCommon = real(pointer(files, inside, join(own, 'commondir'))) === real(store);
  const main = !isCommon ? top : real(basename(store) === '.git' ? dirname(store) : store);
  const isOpened = top === folder && store.endsWith('.git') && back === marker && real(own) === own;
  return { top, main: main ?? top, ...(isOpened && { sharedGit: store }) };
}

function topOf(files: Files, folder: string): string | undefined {
  if (files.find(join(folder, '.git')).stats) return folder;
  return dirname(folder) === folder ? undefined : topOf(files, dirname(folder));
}

function pointer(files: Files, inside: Inside, file: string, form = /^(.+)/): string | undefined {
  const target = form.exec(textOf(files, file, 1).trim())?.[1]?.trim();
  if (target === undefined) return undefined;
  return isAbsolute(target) ? inside(resolve(target)) : resolve(dirname(file), target);
}

export class Repositories {
  private readonly worktrees = new Map<string, string[]>();

  constructor(
    private readonly files: Files,
    private readonly inside: Inside,
    private readonly gaps: Gap[],
  ) {}

  /** The top of each working tree of the folder's repository, and the same subfolder in each. */
  twinsOf(folder: string): string[] {
    const top = topOf(this.files, folder);
    if (top === undefined) return [];
    const store = this.storeOf(top);
    const known = this.worktrees.get(store);
    if (known && top === folder) return [];
    const tops = known ?? [top, ...this.topsOf(store)];
    this.worktrees.set(store, tops);
    return [...(known ? [] : tops), ...tops.map((each) => join(each, relative(top, folder)))];
  }

  private storeOf(top: string): string {
    const marker = join(top, '.git');
    if (this.files.find(marker).stats?.isDirectory()) return marker;
    const own = this.pointer(marker, GIT_DIR) ?? marker;
    return this.pointer(join(own, 'commondir')) ?? own;
  }

  private topsOf(store: string): string[] {
    const folder = join(store, 'worktrees');
    const { names, obstacle } = this.files.list(folder);
    if (obstacle) this.gaps.push({ file: folder, reason: obstacle });
    const markers = names.flatMap((name) => this.pointer(join(folder, name, 'gitdir')) ?? []);
    return [...(basename(store) === '.git' ? [store] : []), ...markers].map(dirname);
  }

  private pointer(file: string, form?: RegExp): string | undefined {
    return pointer(this.files, this.inside, file, form);
  }
}
