// Says why a read failed, and what mends it.
import { constants } from 'node:os';

export interface ReadFault {
  /** Completes "Lockstep did not read it, because ...". */
  reason: string;
  /** A sentence. Left out where the fix is to make the file readable. */
  fix?: string;
}

const MOUNT_FIX = 'Restore the mount, or unmount it.';
const MOUNT_ERRORS = ['ESTALE', 'ENOTCONN', 'EHOSTDOWN', 'EHOSTUNREACH', 'ETIMEDOUT', 'ENODEV', 'EIO'];

export const deadMountFault = (path: string): ReadFault => ({
  reason: `the file system at ${path} does not answer`,
  fix: MOUNT_FIX,
});

export function readFault(error: unknown, platform = process.platform): ReadFault {
  const { code: given = 'unknown error', errno = 0 } = error as NodeJS.ErrnoException;
  // Node has no name of its own for EDEADLK or ESTALE.
  const named = Object.entries(constants.errno).find(([, number]) => number === -errno)?.[0];
  const code = (given.startsWith('Unknown') && named) || given;
  const reason = `it cannot be read (${code})`;
  // What macOS answers for a dataless file, to a process that may not download it.
  if (platform === 'darwin' && code === 'EDEADLK') {
    return {
      reason: 'it is in iCloud or another cloud drive, and not on this disk',
      fix: 'In Finder, choose Download Now or Keep Downloaded for its folder.',
    };
  }
  // A file's mode gives EACCES. This is the system's privacy protection.
  if (platform === 'darwin' && code === 'EPERM')
    return { reason, fix: 'Give Full Disk Access to the daemon, or to the terminal that runs this command.' };
  return MOUNT_ERRORS.includes(code) ? { reason, fix: MOUNT_FIX } : { reason };
}
