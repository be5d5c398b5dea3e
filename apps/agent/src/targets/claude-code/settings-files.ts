// Reads the settings files that the client loads for an account, and for a session in a project.
import type { Scope } from '@lockstep/model';
import { parseSettingsFile, type Note, type ProjectSnapshot, type SettingsSource } from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { under, type Files } from '../../host/files.js';
import { repositoryOf } from './repositories.js';
import type { System } from './systems/system.js';

export function readSource(files: Files, scope: Scope, file: string): SettingsSource {
  const found = files.read(file);
  if (found.state === 'read') return { scope, file, ...parseSettingsFile(found.bytes) };
  // An unreadable file is `unscanned`. That the client cannot read it either would only be a guess.
  return found.state === 'absent' ? { scope, file, ...found } : { scope, file, ...found, state: 'unscanned' };
}

/** Where the client keeps an account's own files. */
export interface Configuration {
  folder: string;
  /** `.claude.json`, which lists projects and MCP servers. */
  stateFile: string;
}

/** @param moved A session's `CLAUDE_CONFIG_DIR`. */
export function configurationOf(home: string, moved?: string): Configuration {
  return { folder: moved ?? under(home, '.claude'), stateFile: under(moved ?? home, '.claude.json') };
}

export function ownSources(
  files: Files,
  system: System,
  account: Account,
  { folder }: Configuration = configurationOf(account.home),
): SettingsSource[] {
  return [
    readSource(files, 'user', under(folder, 'settings.json')),
    { ...readSource(files, 'managed', under(folder, 'remote-settings.json')), kind: 'remote' },
    ...system.accountPolicy(files, account),
  ];
}

const LOCAL_FILE = '.claude/settings.local.json';

/** The files of one folder, as `run` reads them. */
export function projectSources(files: Files, folder: string, home: string): SettingsSource[] {
  return filesIn(files, folder, home).map((file) => projectSource(files, file));
}

function filesIn(files: Files, folder: string, home: string): string[] {
  const local = under(folder, LOCAL_FILE);
  // In the home folder, the project's file is the user's own.
  return files.find(folder).path === files.find(home).path
    ? [local]
    : [under(folder, '.claude/settings.json'), local];
}

/** Spares a scan the reading and judging of the projects that have not changed since an earlier one. */
export interface ProjectReuse {
  /** Calls `read`, or gives none where `notesOf` stands for the files at `paths`. */
  sourcesOf(folder: string, paths: readonly string[], read: () => SettingsSource[]): SettingsSource[];
  notesOf: (folder: string, judge: () => Note[]) => Note[];
  /** For the evaluator, so that its notes are dropped when a link leads elsewhere. */
  realPath: (path: string) => string;
}

/** A session of the client in `folder`, a real path. `inside` turns a path that git wrote into an inside path. */
export function scanProject(
  files: Files,
  folder: string,
  trusted: boolean,
  home: string,
  inside = (path: string): string => path,
  reuse?: ProjectReuse,
): ProjectSnapshot {
  const { main = folder, sharedGit } = repositoryOf(files, folder, inside) ?? {};
  // It comes first because its values win. Its relative paths still start at `folder`.
  const shared = main !== folder && sharesLocalFile(files, main, home) ? [under(main, LOCAL_FILE)] : [];
  const paths = [...shared, ...filesIn(files, folder, home)];
  const read = (): SettingsSource[] => paths.map((file) => projectSource(files, file));
  const sources = reuse?.sourcesOf(folder, paths, read) ?? read();
  return { folder, trusted, sources, ...(sharedGit !== undefined && { sharedGit }) };
}

/** The client loads a repository's local file from afar only if the user owns the repository, and it is not home. */
function sharesLocalFile(files: Files, main: string, home: string): boolean {
  const { path: realHome, stats: ofHome } = files.find(home);
  const owners = [process.geteuid?.(), ofHome?.uid];
  const isOwn = (path: string): boolean => owners.includes(files.find(path).stats?.uid ?? -1);
  return main !== realHome && [main, under(main, '.git'), under(main, '.claude')].every(isOwn);
}

const localSources = new WeakMap<Files, Map<string, SettingsSource>>();

/** Thousands of subfolders and worktrees may share one local file, so each reader parses it once. */
function projectSource(files: Files, file: string): SettingsSource {
  if (!file.endsWith('.local.json')) return readSource(files, 'project', file);
  const known = localSources.get(files) ?? new Map<string, SettingsSource>();
  const source = known.get(file) ?? readSource(files, 'local', file);
  localSources.set(files, known.set(file, source));
  return source;
}
