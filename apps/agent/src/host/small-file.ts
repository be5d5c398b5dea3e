import { closeSync, constants, fstatSync, openSync, readFileSync, type Stats } from 'node:fs';
import { readFault, type ReadFault } from './read-fault.js';

export type SmallFile =
  | { state: 'read'; bytes: Buffer }
  | { state: 'absent' }
  | ({ state: 'unreadable' } & ReadFault);

/**
 * Reads a file that a user or a sandboxed command may have made: a pipe cannot stall it, nor a huge file exhaust it.
 *
 * @param onOpen Told which file the path led to.
 */
export function readSmallFile(path: string, maxMiB = 2, onOpen?: (stats: Stats) => void): SmallFile {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    onOpen?.(stats);
    // A sandbox leaves an empty folder in the place of a protected file that does not exist.
    if (stats.isDirectory()) return { state: 'absent' };
    if (!stats.isFile()) return { state: 'unreadable', reason: 'it is not a regular file' };
    if (stats.size > maxMiB * 2 ** 20)
      return { state: 'unreadable', reason: `it is larger than ${maxMiB} MiB`, fix: 'Make it smaller.' };
    return { state: 'read', bytes: readFileSync(file) };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return { state: 'absent' };
    return { state: 'unreadable', ...readFault(error) };
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** The file's text, or '' when it is absent or cannot be read. */
export function smallTextOf(path: string, maxMiB?: number): string {
  const file = readSmallFile(path, maxMiB);
  return file.state === 'read' ? file.bytes.toString() : '';
}

/** Opens a file, and makes a missing one. It throws on a link, and does not wait on a pipe. */
export function openPrivateFile(path: string, access = constants.O_WRONLY): number {
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  return openSync(path, access | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
}
