// The files and folders that the launcher makes in a home, where a command may have left a link or a pipe.
import { constants, mkdirSync, openSync } from 'node:fs';
import { isWithin } from './environment.js';

/** The launcher's own folder in a home. */
export const OWN_FOLDER = '.local/state/lockstep';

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

/** Opens a file, and makes a missing one. It throws on a link, and does not wait on a pipe. */
export function openPrivateFile(path: string, access = constants.O_WRONLY): number {
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  return openSync(path, access | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
}
