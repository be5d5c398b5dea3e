import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';

const ICACLS = String.raw`C:\Windows\System32\icacls.exe`;
/** SYSTEM and Administrators, by SID, because their names are translated. */
const ADMITTED = ['*S-1-5-18', '*S-1-5-32-544'];

let lastClosed: string | undefined;

/**
 * Windows's mode 0700. A folder under Program Files is otherwise open to every account to read.
 * It throws when that fails, so that no key is stored there.
 */
export function closeToUsers(folder: string): void {
  const { ino, birthtimeNs } = statSync(folder, { bigint: true });
  const identity = `${folder}:${ino}:${birthtimeNs}`;
  if (identity === lastClosed) return;
  const grants = ADMITTED.map((sid) => `${sid}:(OI)(CI)F`);
  execFileSync(ICACLS, [folder, '/inheritance:r', '/grant:r', ...grants], {
    stdio: 'pipe',
    windowsHide: true,
  });
  lastClosed = identity;
}
