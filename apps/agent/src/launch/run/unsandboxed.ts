import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { exitCodeOf } from '@lockstep/runtime';
import { notice } from './notice.js';
import type { SignalRelay } from './relay-signals.js';

/** The command stays in the terminal's job, which gets these from the terminal itself. */
const FROM_TERMINAL = ['SIGINT', 'SIGQUIT', 'SIGWINCH'];

/** Runs a command with no sandbox, and returns its exit code. */
export async function runAsIs(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  signals: SignalRelay,
): Promise<number> {
  const onTerminal = [0, 1, 2].some(isatty);
  try {
    const child = spawn(program, args, { stdio: 'inherit', env });
    signals.to((signal) => {
      if (!onTerminal || !FROM_TERMINAL.includes(signal)) child.kill(signal);
    });
    return await exitCodeOf(child);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    notice(`${program}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code})`}`);
    return code === 'ENOENT' ? 127 : 126;
  }
}
