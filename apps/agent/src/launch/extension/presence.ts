// Tells the launchers in a project that a client is at work there, even one that starts no extension.
import { constants, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { holdPresence } from '@lockstep/runtime';
import { sha256Hex } from '@lockstep/trust';
import type { FoundCaller } from '../run/caller.js';
import { openPrivateFile, OWN_FOLDER } from './home-files.js';
import type { Session } from './session.js';

export function presenceFile({ home, project }: FoundCaller): string {
  return join(home, OWN_FOLDER, 'projects', sha256Hex(project).slice(0, 16));
}

export function announcePresence({ caller, client }: Session): void {
  if (!caller.listed) return;
  const file = presenceFile(caller);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  holdPresence(client.pid, openPrivateFile(file, constants.O_RDONLY));
}
