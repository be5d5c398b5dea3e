// Decides which lock, if any, a local entry breaks once it takes effect.
import { posix } from 'node:path';
import type { LockName } from '@lockstep/model';
import { containsPath, fixedPart, matchPath } from '@lockstep/settings';
import { readAccess } from '../rules/access.js';
import type { Gates } from '../rules/gates.js';
import {
  gitFolderRule,
  including,
  indexEntries,
  pathRuleOf,
  projectRule,
  type PathRule,
} from '../rules/path-rules.js';
import { lockOf } from '../rules/dropped-entries.js';
import type { Entry } from '../sources/entry.js';
import type { Intent } from './intent.js';

export interface Defeats {
  /** The lock, of those asked for, that a loosening entry breaks once it is in force. */
  by: (entry: Entry) => LockName | null;
  /** The intended deny that a session reopens merely by starting in this project. */
  byProject: () => PathRule | undefined;
  /** The same for the git folder that the project shares, as a linked worktree. */
  byGitFolder: (folder: string) => PathRule | undefined;
}

/** Indexes one user's intended paths once, and then judges any number of projects. */
export function defeatsOf(intent: Intent, gates: Gates): (project: string) => Defeats {
  const meant = intent.entries.filter(({ fault }) => !fault);
  const intended = indexEntries(meant, gates);
  const mayRetry = gates.own.get('sandbox.allowUnsandboxedCommands')?.value !== false;

  return (project) => {
    const [elsewhere, actual] = [intended(project), gates.managedPaths(project)];
    const here = including(elsewhere, projectRule(project));
    let denies: PathRule[] | undefined;

    const reopensAt = (path: string, grant: PathRule): boolean =>
      !readAccess(here(path)).open && readAccess(including(actual, grant)(path)).open;
    const reopens = (grant: PathRule): boolean => {
      if (!grant.glob) return reopensAt(grant.path, grant);
      denies ??= meant.flatMap((entry) =>
        entry.meaning?.list === 'denyRead' ? (pathRuleOf(entry, gates, project) ?? []) : [],
      );
      const start = { ...grant, path: fixedPart(grant), glob: false };
      const named = (deny: PathRule): boolean =>
        deny.path === grant.path || matchPath(grant, deny.path) === deny.path;
      const reaches = (deny: PathRule): boolean =>
        containsPath(start.path, deny.path) &&
        deny.hold !== 'sealed' &&
        (named(deny) || grant.path.includes('**'));
      return reopensAt(start.path, start) || denies.some(reaches);
    };

    return {
      by(entry) {
        const lock = lockOf(entry);
        if (!lock || !intent.asks[lock] || entry.setting?.harmlessAlone || intent.includes(entry))
          return null;
        if (entry.origin.key === 'permissions.defaultMode') return mayRetry ? lock : null;
        const grant = pathRuleOf(entry, gates, project);
        return !grant || reopens(grant) ? lock : null;
      },
      byProject: () => reopenedAtStart(projectRule(project), project),
      byGitFolder: (folder) =>
        reopenedAtStart(gitFolderRule(folder), folder.endsWith('/.git') ? posix.dirname(folder) : folder),
    };

    /** `tree` is the folder whose files the grant gives away. */
    function reopenedAtStart(grant: PathRule, tree: string): PathRule | undefined {
      if (!intent.asks.readPaths) return undefined;
      const { open, deny } = readAccess(elsewhere(grant.path));
      if (open || !deny || !readAccess(including(actual, grant)(grant.path)).open) return undefined;
      // A deny of the whole home folder is meant to spare the project in it.
      return containsPath(deny.path, gates.home) && !containsPath(tree, gates.home) ? undefined : deny;
    }
  };
}
