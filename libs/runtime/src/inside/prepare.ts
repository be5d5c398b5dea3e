// What runs inside the sandbox just before a command, so that ordinary tools work there. `run` puts it in its entry
// script, and the launcher in the script that the client's shell commands go through.
import { prepareLearning } from './learning.js';
import { prepareLoginShell } from './login-shell.js';
import { prepareToolchains } from './toolchains.js';
import { prepareLocalPorts, type Relays } from './local-ports.js';

export interface Preparation {
  /** Whose sandbox it is: the client's own, or the one that `run` and confined extensions get. */
  sandbox: 'client' | 'run';
  linux: boolean;
  /** Under `run` on Linux. The launcher reads its own from a file. */
  relays?: Relays | undefined;
}

/**
 * POSIX shell, which runs with the command's `PATH` and working folder. Each part leaves stdin alone, prints nothing on
 * stdout, and starts its own variables with `_ls_`. None can guard anything, as the command could undo it.
 */
export function prepareScript(preparation: Preparation): string {
  // Learning moves the proxy's port, which the local ports' relays do not need and Java's must follow.
  return [prepareLoginShell, prepareLocalPorts, prepareLearning, prepareToolchains]
    .map((part) => part(preparation))
    .join('\n');
}
