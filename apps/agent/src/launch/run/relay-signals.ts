import { constants } from 'node:os';

const ENDING: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];
const JOB_CONTROL: NodeJS.Signals[] = ['SIGWINCH', 'SIGTSTP', 'SIGCONT'];

export interface SignalRelay {
  /** The exit code that a signal calls for, if one came while there was no command to take it. */
  interrupted(): number | null;
  /** From now on signals go to `send`, starting with any that came too early. */
  to(send: (signal: NodeJS.Signals) => void): void;
}

/** Keeps signals from ending this process, so that the command decides what they mean. */
export function relaySignals(): SignalRelay {
  const early: NodeJS.Signals[] = [];
  let deliver = (signal: NodeJS.Signals): void => {
    if (ENDING.includes(signal)) early.push(signal);
  };
  for (const signal of [...ENDING, ...JOB_CONTROL].filter((name) => name in constants.signals)) {
    process.on(signal, () => {
      if (signal !== 'SIGTSTP') return deliver(signal);
      // The kernel discards SIGTSTP for a group with no shell above it in its session, as the command's is.
      deliver('SIGSTOP');
      process.kill(process.pid, 'SIGSTOP');
    });
  }
  return {
    interrupted: () => (early[0] ? 128 + constants.signals[early[0]] : null),
    to(send) {
      deliver = send;
      early.splice(0).forEach(send);
    },
  };
}
