// Reads the settings files that the client loads for an account, and for a session in a project.
import type { Scope } from '@lockstep/model';
import { parseSettingsFile, type ProjectSnapshot, type SettingsSource } from '@lockstep/targets';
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
  const local = localSource(files, folder);
  // In the home folder, the project's file is the user's own.
  if (files.find(folder).path === files.find(home).path) return [local];
  return [readSource(files, 'project', under(folder, '.claude/settings.json')), local];
}

/** A session of the client in `folder`, a real path. `inside` turns a path that git wrote into an inside path. */
export function scanProject(
  files: Files,
  folder: string,
  trusted: boolean,
  home: string,
  inside = (path: string): string => path,
): ProjectSnapshot {
  const { main = folder, sharedGit } = repositoryOf(files, folder, inside) ?? {};
  // It comes first because its values win. Its relative paths still start at `folder`.
  const shared = main !== folder && sharesLocalFile(files, main, home) ? [localSource(files, main)] : [];
  const sources = [...shared, ...projectSources(files, folder, home)];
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

/** Thousands of subfolders and worktrees may share one file, so each reader parses it once. */
function localSource(files: Files, folder: string): SettingsSource {
  const known = localSources.get(files) ?? new Map<string, SettingsSource>();
  const source = known.get(folder) ?? readSource(files, 'local', under(folder, LOCAL_FILE));
  localSources.set(files, known.set(folder, source));
  return source;
}
