import { lstat } from 'node:fs/promises';
import { idsFor, runAsOwner } from './as-owner.js';
import type { Marker } from './checkout.js';
import type { Owner } from './thread.js';

/** Whether a path exists, with its owner's rights: root's would tell a user what lies in folders closed to them. */
export async function probeAs(owner: Owner, path: string): Promise<Marker> {
  if (owner.uid === 0 || !idsFor(owner)) {
    return lstat(path).then(
      () => 'present',
      ({ code }: NodeJS.ErrnoException) => (code === 'ENOENT' || code === 'ENOTDIR' ? 'absent' : 'error'),
    );
  }
  const { code, stderr } = await runAsOwner(owner, '/bin/ls', ['-d', '--', path]);
  if (code === 0) return 'present';
  return /: (No such file or directory|Not a directory)\n?$/.test(stderr) ? 'absent' : 'error';
}
