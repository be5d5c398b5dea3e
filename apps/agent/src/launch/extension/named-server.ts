// Isolates an MCP server to which the policy gives extra hosts. The policy fixes its command line, but a project
// could still choose the code that runs, through the server's folder, variables or caches.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { isWithin, realLocation, variablesOf } from '@lockstep/runtime';
import { containsPath, lineOf, sameWords, wordsOf } from '@lockstep/settings';
import { serversIn } from '@lockstep/targets';
import { sha256Hex } from '@lockstep/trust';
import { OWN_FOLDER } from '../../host/layout.js';
import { readSmallFile } from '../../host/small-file.js';
import type { ExtensionJob } from '../run/plan.js';
import type { Variables } from './environment.js';
import { makePrivateFolder } from './home-files.js';
import type { Session } from './session.js';

const MAX_STATE_MIB = 128;

/**
 * The job, apart from all that commands can change; or a sentence on why the server cannot have its hosts here.
 *
 * @param writable What sandboxed commands can write, with the project first.
 */
export function isolateServer(
  job: ExtensionJob,
  { caller: { home, project } }: Session,
  writable: readonly string[],
  { env, dropped }: { env: Variables; dropped: string[] },
  notice: (message: string) => void,
): ExtensionJob | string {
  const [name = '', ...args] = job.command.map(String);
  const folders = name.includes('/') ? [''] : (env.PATH ?? '').split(delimiter);
  const program = folders.map((folder) => join(folder, name)).find(existsSync) ?? name;
  const cache = join(home, OWN_FOLDER, 'servers', sha256Hex(lineOf([name, ...args])).slice(0, 16));
  const paths = [program, ...args.filter((word) => word.startsWith('/') && !isFolder(word)), cache];
  const exposed = paths.find((path) => path.startsWith('/') && isWithin(writable, path));
  if (exposed !== undefined)
    return `The server does not get the policy's extra hosts, because sandboxed commands can change ${exposed}.`;
  if (!makePrivateFolder(cache, writable))
    return `The server does not get the policy's extra hosts, because ${cache} cannot be made.`;
  if (dropped.length > 0)
    notice(`Not passed to this server, since they could change what it runs: ${dropped.join(', ')}.`);

  const isCache = (folder: string): boolean =>
    /^\/(\.|go\/|Library\/)/.test(folder.slice(home.length)) &&
    containsPath(home, folder) &&
    !containsPath(folder, project);
  return {
    ...job,
    from: { ...job.from, hasExtraHosts: true },
    env: {
      ...env,
      npm_config_cache: join(cache, 'npm'),
      XDG_CACHE_HOME: cache,
      UV_TOOL_DIR: join(cache, 'uv-tools'),
    },
    extension: {
      ...job.extension,
      // npx, Python and others look for code and settings in the working folder and those above it.
      folder: '/',
      writable: [realLocation(cache)],
      hidden: writable.filter(isCache),
    },
  };
}

function isFolder(path: string): boolean {
  return existsSync(`${path}/`);
}

/** The variables of the person's own entry for this command line, which `claude mcp add` keeps in ~/.claude.json. */
export function ownEntryVariables(session: Session, line: string): Variables {
  const variables = ownEntries(session, line).flatMap(([, entry]) => Object.entries(variablesOf(entry)));
  // The client expands these, from an environment that a project can change.
  return Object.fromEntries(variables.filter(([, value]) => !value.includes('${')));
}

/** What the project or the person calls the server with this command line. Most are started by `npx` or `uvx`. */
export function serverName(session: Pick<Session, 'caller'>, line: string): string | undefined {
  const ofProject = entriesFor(line, join(session.caller.project, '.mcp.json'), [['mcpServers']]);
  return (ofProject[0] ?? ownEntries(session, line)[0])?.[0];
}

function ownEntries({ caller }: Pick<Session, 'caller'>, line: string): [string, JsonObject][] {
  const paths = [['mcpServers'], ['projects', caller.project, 'mcpServers']];
  return entriesFor(line, join(caller.home, '.claude.json'), paths, MAX_STATE_MIB);
}

/** The servers at `paths` in a file that have this command line, with their names. */
function entriesFor(line: string, path: string, paths: string[][], maxMiB?: number): [string, JsonObject][] {
  const words = wordsOf(line);
  const file = words && readSmallFile(path, maxMiB);
  if (file?.state !== 'read' || !words) return [];
  let state: Json;
  try {
    state = JSON.parse(file.bytes.toString()) as Json;
  } catch {
    return [];
  }
  const isThis = (entry: Json): boolean =>
    serversIn({ entry }, { scope: 'user', file: '' }).some(
      ({ command }) => Array.isArray(command) && sameWords(command, words),
    );
  return paths.flatMap((keys) => {
    const servers = valueAt(state, keys);
    return Object.entries(isJsonObject(servers) ? servers : {}).filter(
      (named): named is [string, JsonObject] => isJsonObject(named[1]) && isThis(named[1]),
    );
  });
}
