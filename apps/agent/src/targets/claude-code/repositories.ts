// A folder's git repository and its working trees.
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Gap } from '@lockstep/targets';
import { textOf, type Files } from '../../host/files.js';

/** Reads git's own files. Running git would obey the repository's configuration. */
export class Repositories {
  private readonly worktrees = new Map<string, string[]>();

  constructor(
    private readonly files: Files,
    private readonly inside: (path: string) => string,
    private readonly gaps: Gap[],
  ) {}

  /** The top of each working tree of the folder's repository, and the same subfolder in each. */
  twinsOf(folder: string): string[] {
    let top = folder;
    while (!this.files.find(join(top, '.git')).stats) {
      if (dirname(top) === top) return [];
      top = dirname(top);
    }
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
    const own = this.pointer(marker, /^gitdir: (.+)/) ?? marker;
    return this.pointer(join(own, 'commondir')) ?? own;
  }

  private topsOf(store: string): string[] {
    const folder = join(store, 'worktrees');
    const { names, obstacle } = this.files.list(folder);
    if (obstacle) this.gaps.push({ file: folder, reason: obstacle });
    const markers = names.flatMap((name) => this.pointer(join(folder, name, 'gitdir')) ?? []);
    return [...(basename(store) === '.git' ? [store] : []), ...markers].map(dirname);
  }

  private pointer(file: string, form = /^(.+)/): string | undefined {
    const target = form.exec(textOf(this.files, file, 1))?.[1];
    return target === undefined ? undefined : this.inside(resolve(dirname(file), target));
  }
}
