// The lock under which all state changes, and the disk space that is kept for those changes.
import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, rmSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { lockFile } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { STATE } from './files.js';
import { keepStateFolders } from './folders.js';
import { notEnrolled } from './identity.js';

const WAIT_MS = 60_000;
/** Kept in a file, so that filling the disk stops neither a new policy nor a report. */
const RESERVE_BYTES = 2 ** 20;

/** Serialises every change of state, between processes and within one. It is not re-entrant. */
export async function withStateLock<T>(root: Root, work: () => T | Promise<T>): Promise<T> {
  if (!existsSync(root.host(LAYOUT.privateFolder))) {
    if (!existsSync(root.host(STATE.device))) throw notEnrolled();
    keepStateFolders(root);
  }
  const lock = await lockFile(root.host(STATE.lock), WAIT_MS);
  if (!lock) throw new CommandError('busy', `Another lockstep-agent has held ${STATE.lock} for a minute.`);
  try {
    return await withReserve(root.host(STATE.reserve), work);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
    throw new CommandError(
      'disk-full',
      `The disk that holds ${LAYOUT.stateFolder} is full (ENOSPC). Any installed policy stays; free some space.`,
    );
  } finally {
    lock.release();
  }
}

/** Frees the reserve for the length of `work` if the disk is short of room. The caller holds the state lock. */
async function withReserve<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  ifPossible(() => {
    const { bavail, bsize } = statfsSync(dirname(file));
    if (bavail * bsize < RESERVE_BYTES) rmSync(file, { force: true });
  });
  try {
    return await work();
  } finally {
    // As much as fits. Random, so that a file system that compresses keeps all of it.
    ifPossible(() => {
      const missing = RESERVE_BYTES - (statSync(file, { throwIfNoEntry: false })?.size ?? 0);
      if (missing > 0) appendFileSync(file, randomBytes(missing), { mode: 0o600 });
    });
  }
}

function ifPossible(step: () => void): void {
  try {
    step();
  } catch {
    // The disk is full, or the agent was just uninstalled. The work's own writes say what matters.
  }
}
