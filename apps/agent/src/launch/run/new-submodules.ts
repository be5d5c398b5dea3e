// Finds the submodules that were cloned while a command ran.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { realLocation, type Repository } from '@lockstep/runtime';
import { smallTextOf } from '../../host/small-file.js';
import { findRepository, foldersIn } from './repository.js';

export interface NewSubmodules {
  /** The top of the working tree. */
  top: string;
  stores: string[];
}

/** Call it before the command starts, and its result once the sandbox has ended. That gives null if there are none. */
export function watchNewSubmodules(project: string): () => NewSubmodules | null {
  const repository = findRepository(project);
  if (!repository) return () => null;
  const folders = moduleFolders(repository);
  const known = new Set(folders.flatMap(storesIn));
  return () => {
    const stores = folders.flatMap(storesIn).filter((each) => !known.has(each));
    return stores.length > 0 ? { top: repository.top, stores } : null;
  };
}

/** A linked worktree keeps its submodules in a git folder of its own. */
function moduleFolders({ top, store }: Repository): string[] {
  const own = /^gitdir: (.+)/.exec(smallTextOf(join(top, '.git')))?.[1];
  return [...new Set([store, own ? realLocation(resolve(top, own)) : store])].map((each) =>
    join(each, 'modules'),
  );
}

/** A submodule's name may have slashes in it. A link is not followed, as it could lead to another repository's hooks. */
function storesIn(modules: string): string[] {
  if (realLocation(modules) !== modules) return [];
  return foldersIn(modules).flatMap((each) =>
    existsSync(join(each, 'HEAD')) ? [each, ...storesIn(join(each, 'modules'))] : storesIn(each),
  );
}
