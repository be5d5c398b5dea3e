// Whether a daemon runs, as any account can ask it. A kernel lock ends with its holder, which a pid file does not.
import { chmodSync, rmSync } from 'node:fs';
import { isLocked, lockFile, type FileLock } from '@lockstep/disk';
import type { Root } from '../host/root.js';
import { STATE } from './files.js';

export type Presence = 'running' | 'stopped' | 'never-started';

/**
 * The file is new, and private until it is locked, so no account can take it first. Null when it cannot be made,
 * as on a full disk: the daemon must still keep the policy.
 */
export async function showPresence(root: Root): Promise<FileLock | null> {
  const path = root.entry(STATE.presence);
  try {
    rmSync(path, { force: true });
    const lock = await lockFile(path);
    chmodSync(path, 0o644);
    return lock;
  } catch {
    return null;
  }
}

export async function presenceOf(root: Root): Promise<Presence> {
  try {
    return (await isLocked(root.host(STATE.presence))) ? 'running' : 'stopped';
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'never-started' : 'stopped';
  }
}
