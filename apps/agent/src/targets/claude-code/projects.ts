// Where an account runs the client: the projects in ~/.claude.json or in an earlier scan, and their git worktrees.
import { isAbsolute } from 'node:path';
import { isJsonObject, valueAt, type Json } from '@lockstep/model';
import type { Gap, Stray } from '@lockstep/targets';
import type { KnownProject } from '../../host/accounts.js';
import { under, type Files, type Place } from '../../host/files.js';
import { readProjectList } from './project-list.js';
import { Repositories } from './repositories.js';

const MAX_PROJECTS = 20_000;

export interface Projects {
  /** Whether each is trusted, by folder. Those that no longer exist, or that the account cannot enter, are left out. */
  folders: Map<string, boolean>;
  /** Those of `folders` that the client's own list leads to. */
  listed: Set<string>;
  /** What the client loads from the file, if it can. It also lists the account's MCP servers. */
  state: Json | undefined;
  /** The file, if it is damaged. */
  damaged: string[];
  /** The folders whose modes keep the account out of a project. */
  closed: Place[];
  strays: Stray[];
  gaps: Gap[];
}

/**
 * `file` is the client's `.claude.json`. `inside` turns a path that git wrote on the host into an inside path. The `known` projects count too: a client that
 * has lost its list starts a new one, and loads a project's settings as before.
 */
export function findProjects(
  files: Files,
  file: string,
  inside: (path: string) => string,
  known: readonly KnownProject[] = [],
): Projects {
  const { state, salvaged, gaps = [] } = readProjectList(files, file);
  const folders = new Map<string, boolean>();
  const closed = new Set<Place>();
  const misplaced = { file: `"sandbox" in ${file}`, reason: 'settings belong in ~/.claude/settings.json' };

  const add = (path: string, trusted: boolean): string | undefined => {
    const { path: folder, stats, obstacle, fix, closedBy } = files.find(inside(path));
    const own = files.find(under(folder, '.claude'));
    // A `.claude` that is a link into a closed folder leaves the project itself open.
    const closer = closedBy ?? (own.links.length === 0 ? own.closedBy : undefined);
    if (closer) closed.add(closer);
    else if (obstacle) gaps.push({ file: path.slice(0, 300), reason: obstacle, fix });
    if (closer || !stats?.isDirectory()) return undefined;
    folders.set(folder, trusted || folders.get(folder) === true);
    return folder;
  };
  const repositories = new Repositories(files, inside, gaps);
  const addAll = (projects: readonly KnownProject[]): void => {
    for (const { folder: path, trusted } of projects) {
      if (folders.size + gaps.length >= MAX_PROJECTS) {
        const fix = 'Remove the projects that are no longer used from that file.';
        gaps.push({ file: `all of ${file}`, reason: `it leads to over ${MAX_PROJECTS} projects`, fix });
        break;
      }
      const folder = isAbsolute(path) ? add(path, trusted) : undefined;
      for (const twin of folder === undefined ? [] : repositories.twinsOf(folder)) add(twin, trusted);
    }
  };
  addAll(projectsIn(salvaged ?? state));
  const listed = new Set(folders.keys());
  addAll(known.filter(({ folder }) => !listed.has(folder)));
  return {
    folders,
    listed,
    state,
    damaged: salvaged === undefined ? [] : [file],
    closed: [...closed],
    strays: valueAt(state, ['sandbox']) === undefined ? [] : [misplaced],
    gaps,
  };
}

function projectsIn(state: Json | undefined): KnownProject[] {
  const listed = valueAt(state, ['projects']);
  return Object.entries(isJsonObject(listed) ? listed : {}).map(([folder, entry]) => ({
    folder,
    trusted: valueAt(entry, ['hasTrustDialogAccepted']) === true,
  }));
}
