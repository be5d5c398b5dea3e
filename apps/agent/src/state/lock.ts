import { existsSync } from 'node:fs';
import { lockFile, makeFolder } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { LAYOUT } from '../machine/layout.js';
import type { Root } from '../machine/root.js';
import { STATE } from './files.js';
import { notEnrolled } from './identity.js';

const WAIT_MS = 60_000;

/** Serialises every change of state, between processes and within one. It is not re-entrant. */
export async function withStateLock<T>(root: Root, work: () => T | Promise<T>): Promise<T> {
  if (!existsSync(root.host(LAYOUT.privateFolder))) {
    if (!existsSync(root.host(STATE.device))) throw notEnrolled();
    makeFolder(root.host(LAYOUT.privateFolder), 0o700);
  }
  const lock = await lockFile(root.host(STATE.lock), WAIT_MS);
  if (!lock) throw new CommandError('busy', `Another lockstep-agent has held ${STATE.lock} for a minute.`);
  try {
    return await work();
  } finally {
    lock.release();
  }
}
