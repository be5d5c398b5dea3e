// The files and folders that the launcher makes in a home, where a command may have left a link or a pipe.
import { closeSync, constants, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin, holdPresence, realLocation } from '@lockstep/runtime';
import { SESSIONS_FILE } from '@lockstep/settings';
import { sha256Hex } from '@lockstep/trust';
import { OWN_FOLDER } from '../../host/layout.js';
import { openPrivateFile } from '../../host/small-file.js';
import type { FoundCaller } from '../run/caller.js';
import type { ExtensionJob } from '../run/plan.js';

/** The variable that moves each cache, and where in a home it usually is. */
const CACHES = { npm_config_cache: '.npm', UV_CACHE_DIR: '.cache/uv' };

/** False where it cannot be made, or where a command could have put a link in its place. */
export function makePrivateFolder(folder: string, writable: readonly string[]): boolean {
  try {
    if (isWithin(writable, folder)) return false;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return true;
  } catch {
    return false;
  }
}

/** A sandbox hides only a file that exists, and a server may start before the account's first session is noted. */
export function reserveSessionsFile({ home, listed }: FoundCaller, writable: readonly string[]): void {
  const file = join(home, SESSIONS_FILE);
  try {
    if (listed && !existsSync(file) && makePrivateFolder(dirname(file), writable))
      closeSync(openPrivateFile(file));
  } catch {
    // Then no session can be noted there either.
  }
}

/** A lock on this file tells the launchers in a project that a client is at work there, even one with no extension. */
export function presenceFile({ home, project }: FoundCaller): string {
  return join(home, OWN_FOLDER, 'projects', sha256Hex(project).slice(0, 16));
}

export function announcePresence(caller: FoundCaller, clientPid: number): void {
  if (!caller.listed) return;
  const file = presenceFile(caller);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  holdPresence(clientPid, openPrivateFile(file, constants.O_RDONLY));
}

/**
 * Most MCP servers are started by npx or uvx, which fail without a cache that they can write. Where the usual cache is
 * missing or read-only, the extension gets one that only confined extensions use.
 *
 * @param writable What the rules make writable.
 */
export function withOwnCaches(job: ExtensionJob, writable: readonly string[]): ExtensionJob {
  const { home, listed } = job.caller;
  const folder = join(home, OWN_FOLDER, 'cache');
  const moved = Object.entries(CACHES).filter(([name, usual]) => {
    const path = job.env[name] ?? join(home, usual);
    return !existsSync(path) || !isWithin(writable, path);
  });
  if (moved.length === 0 || !listed || !makePrivateFolder(folder, writable)) return job;
  return {
    ...job,
    env: { ...job.env, ...Object.fromEntries(moved.map(([name]) => [name, join(folder, name)])) },
    extension: { ...job.extension, writable: [...job.extension.writable, realLocation(folder)] },
  };
}
