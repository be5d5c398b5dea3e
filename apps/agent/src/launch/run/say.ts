import { writeSync } from 'node:fs';

/**
 * Prints a notice that is plain text already. Not through `process.stderr`: opening that makes a pipe non-blocking, for
 * the command that shares it too.
 */
export function say(text: string): void {
  try {
    writeSync(2, `lockstep-agent: ${text}\n`);
  } catch {
    // Nobody is reading, which is no reason to stop the command.
  }
}
