import { CommandError } from '@lockstep/terminal';

/** As `env` and `timeout` have it: the launcher failed, and the command did not run. */
const EXIT_NOT_RUN = 125;

export function refusal(code: string, message: string, cause?: unknown): CommandError {
  return new CommandError(code, message, { exitCode: EXIT_NOT_RUN, cause });
}
