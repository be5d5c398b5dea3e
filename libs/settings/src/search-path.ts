// The client takes `env.PATH` as written: it replaces the inherited one, and no variable in it is expanded.
import type { Json } from '@lockstep/model';

export interface SearchPathFault {
  /** No system folder is left, so neither the sandbox's own programs nor ordinary commands are found. */
  stopsCommands: boolean;
  /** Completes "env.PATH ...". It never quotes the value. */
  reason: string;
  fix: string;
}

const VARIABLE = /\$[{A-Za-z_]|%[A-Za-z_]\w*%/;
/** NixOS keeps its programs in the last two. */
const SYSTEM_FOLDER = /^(\/usr)?\/bin\/?$|^\/run\/current-system\/|^\/nix\//;
const WINDOWS_FOLDER = /(^|;)[A-Za-z]:[\\/]/;
const FIX = 'Write out every folder, /usr/bin and /bin included, or remove env.PATH.';

/** Undefined for a value that works as it reads. */
export function searchPathFault(value: Json | undefined): SearchPathFault | undefined {
  if (typeof value !== 'string' || value === '') return undefined;
  const stopsCommands =
    !WINDOWS_FOLDER.test(value) && !value.split(':').some((folder) => SYSTEM_FOLDER.test(folder));
  if (!VARIABLE.test(value)) {
    const reason = 'replaces the whole search path and lacks /usr/bin, so commands are not found';
    return stopsCommands ? { stopsCommands, reason, fix: FIX } : undefined;
  }
  const loss = stopsCommands ? 'commands are not found' : 'the folders that it stands for are lost';
  const reason = `holds a variable such as $PATH, which the client does not expand, so ${loss}`;
  return { stopsCommands, reason, fix: FIX };
}
