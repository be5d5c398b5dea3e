import { writeSync } from 'node:fs';
import { plain } from '@lockstep/terminal';

/** Not `process.stderr`: opening that makes a pipe non-blocking, for the command that shares it too. */
export function notice(message: string): void {
  try {
    writeSync(2, `lockstep-agent: ${plain(message)}\n`);
  } catch {
    // Nobody is reading, which is no reason to stop the command.
  }
}
