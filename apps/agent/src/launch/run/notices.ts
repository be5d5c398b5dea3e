// How `run` and the launcher speak beside the command that they start: notices on stderr, and refusals with exit code
// 125.
import { spawnSync } from 'node:child_process';
import { isatty } from 'node:tty';
import type { ErrorCode } from '@lockstep/model';
import { CommandError, plain } from '@lockstep/terminal';
import { allRecorded } from '../../activity/lazy.js';
import { say } from './say.js';

/** The same code as `env` and `timeout` use: the launcher failed, and the command did not run. */
const EXIT_NOT_RUN = 125;

const RECHECK_MS = 500;

const held: string[] = [];
let recheck: NodeJS.Timeout | undefined;

/** For a notice while the command runs. It waits for as long as a full-screen program has the terminal. */
export function noticeWhenSeen(message: string): void {
  held.push(message);
  if (recheck) return;
  if (!isFullScreen()) return releaseNotices();
  recheck = setInterval(() => isFullScreen() || releaseNotices(), RECHECK_MS).unref();
}

/** Prints the notices that have waited. */
export function releaseNotices(): void {
  clearInterval(recheck);
  recheck = undefined;
  held.splice(0).forEach(notice);
}

/** A program that draws its own screen or prompt turns off the terminal's line editing or its echo. */
function isFullScreen(): boolean {
  if (!isatty(2)) return false;
  const { stdout } = spawnSync('stty', ['-a'], {
    stdio: [2, 'pipe', 'ignore'],
    env: { PATH: '/bin:/usr/bin:/run/current-system/sw/bin' },
    encoding: 'utf8',
  });
  return /\s-(icanon|echo)\s/.test(stdout ?? '');
}

export function notice(message: string): void {
  say(plain(message));
}

export function refusal(code: ErrorCode, message: string, cause?: unknown): CommandError {
  return new CommandError(code, message, { exitCode: EXIT_NOT_RUN, cause });
}

/** Ends this process with a command's exit code. A failure before the command started becomes a refusal. */
export async function exitWith(running: Promise<number>): Promise<never> {
  const code = await running.catch((error: unknown) => {
    // Exit code 1 would pass for the command's own.
    throw error instanceof CommandError ? error : refusal('not-run', (error as Error).message, error);
  });
  releaseNotices();
  await allRecorded();
  // Everything is written and cleared up. Node would still take its own heap apart.
  process.exit(code);
}
