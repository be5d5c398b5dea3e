// Where an account runs the client: the projects in ~/.claude.json, and their git worktrees.
import { isAbsolute } from 'node:path';
import { isJsonObject, valueAt, type Json } from '@lockstep/model';
import type { Gap, Stray } from '@lockstep/targets';
import { under, type Files } from '../../host/files.js';
import { Repositories } from './repositories.js';

const MAX_LIST_MIB = 128;
const MAX_PROJECTS = 20_000;

export interface Projects {
  /** Whether each is trusted, by folder. Those that no longer exist are left out. */
  folders: Map<string, boolean>;
  /** All that the file holds. It also lists the account's MCP servers. */
  state: Json;
  strays: Stray[];
  gaps: Gap[];
}

/** `inside` turns a path that git wrote on the host into an inside path. */
export function findProjects(files: Files, home: string, inside: (path: string) => string): Projects {
  const file = under(home, '.claude.json');
  const found: Projects = { folders: new Map(), state: {}, strays: [], gaps: [] };
  const state = readList(files, file);
  if (typeof state === 'string') return { ...found, gaps: [{ file, reason: state }] };
  found.state = state;
  if (valueAt(state, ['sandbox']) !== undefined) {
    found.strays.push({ file: `"sandbox" in ${file}`, reason: 'settings belong in ~/.claude/settings.json' });
  }

  const add = (path: string, trusted: boolean): string | undefined => {
    const { path: folder, stats, obstacle } = files.find(inside(path));
    if (obstacle) found.gaps.push({ file: path.slice(0, 300), reason: obstacle });
    if (!stats?.isDirectory()) return undefined;
    found.folders.set(folder, trusted || found.folders.get(folder) === true);
    return folder;
  };
  const listed = valueAt(state, ['projects']);
  const repositories = new Repositories(files, inside, found.gaps);
  for (const [path, entry] of Object.entries(isJsonObject(listed) ? listed : {})) {
    if (found.folders.size + found.gaps.length >= MAX_PROJECTS) {
      found.gaps.push({ file: `all of ${file}`, reason: `it leads to over ${MAX_PROJECTS} projects` });
      break;
    }
    const trusted = valueAt(entry, ['hasTrustDialogAccepted']) === true;
    const folder = isAbsolute(path) ? add(path, trusted) : undefined;
    for (const twin of folder === undefined ? [] : repositories.twinsOf(folder)) add(twin, trusted);
  }
  return found;
}

/** The file's JSON, or why it was not read. */
function readList(files: Files, path: string): Exclude<Json, string> | string {
  const file = files.read(path, MAX_LIST_MIB);
  if (file.state === 'unreadable') return file.reason;
  const text = file.state === 'read' ? new TextDecoder().decode(file.bytes) : '';
  try {
    const state: unknown = text.trim() === '' ? {} : JSON.parse(text);
    return isJsonObject(state) ? state : 'it does not hold a JSON object';
  } catch {
    return 'it is not valid JSON';
  }
}
