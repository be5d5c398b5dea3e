// Finds the git repository around a folder from its files alone. Running git would obey the repository's own config.
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { realLocation, selfAndParents, type Repository } from '@lockstep/runtime';
import { smallTextOf } from '../../host/small-file.js';

/** Null outside a repository, and where `.git` points to a folder that does not point back. */
export function findRepository(folder: string): Repository | null {
  const top = selfAndParents(folder).find((each) => existsSync(join(each, '.git')));
  if (top === undefined) return null;
  const marker = join(top, '.git');
  const stats = lstatSync(marker);
  const store = stats.isDirectory() ? marker : stats.isFile() ? linkedStore(top, marker) : null;
  if (store === null || !existsSync(join(store, 'HEAD'))) return null;
  const redirect = join(store, 'commondir');
  const redirected = existsSync(redirect);
  return {
    top,
    store,
    guarded: [...(store === marker ? [] : [marker]), ...(redirected ? [redirect] : []), ...guardedIn(store)],
    discard: redirected ? [] : [redirect],
  };
}

/** Any command can write a `.git` file. Only git, outside the sandbox, could have written the link back to it. */
function linkedStore(top: string, marker: string): string | null {
  const target = /^gitdir: (.+)/.exec(smallTextOf(marker))?.[1];
  if (target === undefined) return null;
  const own = realLocation(resolve(top, target));
  const leadsTo = (text: string | undefined, path: string): boolean =>
    text !== undefined && text !== '' && realLocation(resolve(own, text.trim())) === path;
  if (basename(dirname(own)) === 'worktrees' && leadsTo(smallTextOf(join(own, 'gitdir')), marker)) {
    return dirname(dirname(own));
  }
  // A submodule.
  return leadsTo(/^\s*worktree\s*=(.+)/m.exec(smallTextOf(join(own, 'config')))?.[1], top) ? own : null;
}

function guardedIn(store: string): string[] {
  const worktrees = foldersIn(join(store, 'worktrees'));
  const perWorktree = /worktreeconfig/i.test(smallTextOf(join(store, 'config'))) ? [store, ...worktrees] : [];
  return [
    join(store, 'hooks'),
    join(store, 'config'),
    ...perWorktree.map((folder) => join(folder, 'config.worktree')),
    ...worktrees.flatMap((folder) => [join(folder, 'commondir'), join(folder, 'gitdir')]).filter(existsSync),
    ...submoduleStores(join(store, 'modules')).flatMap(guardedIn),
  ];
}

/** A submodule's name may have slashes in it. */
function submoduleStores(folder: string): string[] {
  return foldersIn(folder).flatMap((each) =>
    existsSync(join(each, 'config')) ? [each] : submoduleStores(each),
  );
}

export function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}
