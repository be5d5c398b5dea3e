// Whether this process is itself in a sandbox. From there the machine looks wrong: root's files seem to be nobody's,
// hidden files look damaged, and no other process shows. So nothing that is seen from there may pass for a finding.
import { accessSync, constants, lstatSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { BROKER_VARIABLE } from '@lockstep/runtime';
import { CommandError } from '@lockstep/terminal';
import { LAYOUT } from './layout.js';
import type { Root } from './root.js';

export { BROKER_VARIABLE };

/** A wrong yes costs an answer and opens nothing: what a sandbox may do is decided outside it. */
export function isInsideSandbox(root: Root): boolean {
  const marker = root.place(join(LAYOUT.launcherFolder, 'outside'));
  // Modes refuse with EACCES, and the system's sandbox with EPERM.
  if (process.platform === 'darwin') {
    const requests = root.place(join(LAYOUT.stateFolder, 'spool/requests'));
    return [() => accessSync(marker, constants.R_OK), () => accessSync(requests, constants.W_OK)].some(
      (attempt) => failureOf(attempt) === 'EPERM',
    );
  }
  if (process.platform !== 'linux' || !/^NoNewPrivs:\s1$/m.test(ownProcFile('status'))) return false;

  const hasBroker = Boolean(process.env[BROKER_VARIABLE]);
  if ((hasBroker && root.folder === null) || isDevice(marker)) return true;
  // A container has a whole range of accounts.
  const hasOneAccount = /^\s*\d+\s+\d+\s+1\s*$/.test(ownProcFile('uid_map'));
  // Of the calls that change nothing, only this one tells of a read-only mount before it looks at the modes.
  const absent = root.place(join(LAYOUT.stateFolder, 'no such folder'));
  return (hasBroker || hasOneAccount) && failureOf(() => rmdirSync(absent)) === 'EROFS';
}

export function needsOwnTerminal(command: string): CommandError {
  const message = `"${command}" does not work from inside this sandbox. That is no fault of the device. Run it in your own terminal.`;
  return new CommandError('inside-sandbox', message);
}

function isDevice(path: string): boolean {
  try {
    return lstatSync(path).isCharacterDevice();
  } catch {
    return false;
  }
}

function ownProcFile(name: string): string {
  try {
    return readFileSync(`/proc/self/${name}`, 'utf8');
  } catch {
    return '';
  }
}

function failureOf(attempt: () => void): string | undefined {
  try {
    attempt();
    return undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code;
  }
}
