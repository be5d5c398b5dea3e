// The client session that an extension belongs to: its project, the person's own variables, and the two places
// outside the project that the client offers it. Each variable that names one of these is checked first.
import { closeSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { JsonObject } from '@lockstep/model';
import { realLocation, variablesOf } from '@lockstep/runtime';
import { containsPath } from '@lockstep/settings';
import type { SettingsSource } from '@lockstep/targets';
import type { Root } from '../../host/root.js';
import { openPrivateFile } from '../../host/small-file.js';
import { findCaller, homeOf, type FoundCaller } from '../run/caller.js';
import { findRepository } from '../run/repository.js';
import { findClient, type ClientProcess } from './client-process.js';
import type { Variables } from './environment.js';

export interface Session {
  client: ClientProcess;
  caller: FoundCaller;
  /** Where the client started the launcher. This process itself has moved to the project. */
  folder: string;
  /** `~/.claude`, or where the person moved it. */
  configuration: string;
  given: Variables;
  /** The variables of the policy, of the person's own settings, and of the shell that started the client. */
  own: Variables;
  /** Those of the client's own variables that passed the checks here. */
  checked: Variables;
  /** A hook's CLAUDE_ENV_FILE and a plugin's data folder. */
  writable: string[];
}

/** How the client started the launcher. */
export interface LauncherCall {
  /** From `givenVariables`. */
  env: Variables;
  /** The pid of the launcher's parent. */
  parent: number;
}

export function openSession(root: Root, policy: JsonObject, { env: given, parent }: LauncherCall): Session {
  const [folder, home] = [process.cwd(), homeOf(root)];
  const client = findClient(given, parent);
  const project = projectOf(given.CLAUDE_PROJECT_DIR ?? client.folder ?? folder, folder, client, home);
  process.chdir(project);
  const caller = findCaller(root);
  const own = { ...client.env, ...variablesIn(caller.sources, 'user'), ...variablesOf(policy) };

  const configuration = realLocation(own.CLAUDE_CONFIG_DIR || join(home, '.claude'));
  const offered = {
    CLAUDE_ENV_FILE: environmentFile(given.CLAUDE_ENV_FILE, configuration),
    CLAUDE_PLUGIN_DATA: pluginFolder(given.CLAUDE_PLUGIN_DATA, configuration),
  };
  const places = Object.entries(offered).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const checked = {
    ...Object.fromEntries(places),
    ...(caller.listed && { HOME: own.HOME ?? home }),
    ...('CLAUDE_PROJECT_DIR' in given && { CLAUDE_PROJECT_DIR: project }),
  };
  return {
    client,
    caller,
    folder,
    configuration,
    given,
    own,
    checked,
    writable: places.map(([, path]) => path),
  };
}

export function variablesIn(sources: readonly SettingsSource[], scope: SettingsSource['scope']): Variables {
  const source = sources.find((each) => each.scope === scope);
  return source?.state === 'read' ? variablesOf(source.settings) : {};
}

/**
 * The launcher's pin empties LD_LIBRARY_PATH for all that the client starts. Inside a sandbox it is harmless, so
 * there it gets back the value that it would have had.
 */
export function libraryPathOf({ caller, own }: Session, policy: JsonObject): string | undefined {
  const ofProject = { ...variablesIn(caller.sources, 'project'), ...variablesIn(caller.sources, 'local') };
  return { ...own, ...ofProject, ...variablesOf(policy) }.LD_LIBRARY_PATH || undefined;
}

/** The named project, if the client's folder or a repository confirms it: a server's entry can name any folder. */
function projectOf(named: string, folder: string, client: ClientProcess, home: string): string {
  const project = realLocation(named.startsWith('/') ? named : folder);
  const top = findRepository(folder)?.top;
  // The client keeps its worktrees there, and that folder is read-only.
  if (containsPath(join(project, '.claude'), folder)) return top && containsPath(project, top) ? top : folder;
  const isInRepository = top !== undefined && !containsPath(top, home) && containsPath(top, project);
  const isConfirmed = project === client.folder || (isInRepository && containsPath(project, folder));
  return isConfirmed && !containsPath(project, home) ? project : folder;
}

/** The client runs this file's content before each shell command, inside its sandbox. It must exist to be mounted. */
function environmentFile(path: string | undefined, configuration: string): string | undefined {
  const real = path?.startsWith('/') ? realLocation(path) : '';
  if (dirname(dirname(real)) !== join(configuration, 'session-env') || !real.endsWith('.sh'))
    return undefined;
  try {
    closeSync(openPrivateFile(real));
    return real;
  } catch {
    return undefined;
  }
}

function pluginFolder(path: string | undefined, configuration: string): string | undefined {
  const real = path?.startsWith('/') ? realLocation(path) : '';
  const isOffered = dirname(real) === join(configuration, 'plugins/data');
  return isOffered && statSync(real, { throwIfNoEntry: false })?.isDirectory() ? real : undefined;
}
