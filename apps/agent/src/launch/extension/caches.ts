// Most MCP servers are started by npx or uvx, which fail without a cache that they can write.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { realLocation } from '@lockstep/runtime';
import type { ExtensionJob } from '../run/run.js';
import { isWithin } from './environment.js';
import { makePrivateFolder, OWN_FOLDER } from './home-files.js';

/** The variable that moves each cache, and where in a home it usually is. */
const CACHES = { npm_config_cache: '.npm', UV_CACHE_DIR: '.cache/uv' };

/**
 * Where the usual cache is missing or read-only, the extension gets one that only confined extensions use.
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
