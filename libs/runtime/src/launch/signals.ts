// Delivers a signal to a command that bubblewrap has put in a session and a pid namespace of its own.
// Signalling bubblewrap itself would kill the command before its traps ran.
import { readdirSync, readFileSync } from 'node:fs';

/** A terminal sends these to a whole job. The others go to the command alone. */
const JOB_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGHUP', 'SIGWINCH', 'SIGSTOP', 'SIGCONT'];

export interface Confined {
  /** bubblewrap's pid here. */
  wrapper: number;
  /** The command's pid, as it sees it. */
  pid: number;
  /** How many pid namespaces lie between this process and the command. */
  depth: number;
}

interface Process {
  pid: number;
  parent: number;
  group: number;
  /** Its pid in each namespace, outermost first. */
  pids: number[];
}

export function signalConfined({ wrapper, pid, depth }: Confined, signal: NodeJS.Signals): void {
  const all = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? readProcess(name) : []));
  const levels = (readProcess('self')[0]?.pids.length ?? 1) + depth;
  const command = descendants(all, wrapper).find(({ pids }) => pids.length === levels && pids.at(-1) === pid);
  if (!command) return;
  const job = JOB_SIGNALS.includes(signal) ? descendants(all, command.pid) : [];
  for (const target of [command, ...job.filter(({ group }) => group === command.group)]) {
    try {
      process.kill(target.pid, signal);
    } catch {
      // It has ended meanwhile.
    }
  }
}

function descendants(all: readonly Process[], ancestor: number): Process[] {
  return all
    .filter(({ parent }) => parent === ancestor)
    .flatMap((child) => [child, ...descendants(all, child.pid)]);
}

function readProcess(name: string): Process[] {
  try {
    const status = readFileSync(`/proc/${name}/status`, 'utf8');
    const field = (key: string): number[] =>
      (new RegExp(`^${key}:\\t(.*)$`, 'm').exec(status)?.[1] ?? '').split('\t').map(Number);
    const pids = field('NSpid');
    return [{ pid: pids[0] ?? 0, parent: field('PPid')[0] ?? 0, group: field('NSpgid')[0] ?? 0, pids }];
  } catch {
    return [];
  }
}
