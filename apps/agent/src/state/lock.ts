import { existsSync } from 'node:fs';
import { lockFile } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { STATE } from './files.js';
import { keepStateFolders } from './folders.js';
import { notEnrolled } from './identity.js';
import { withReserve } from './reserve.js';

const WAIT_MS = 60_000;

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
