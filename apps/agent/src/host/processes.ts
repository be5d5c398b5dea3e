// The processes of this machine: which there are, what each runs, and whether one is still there.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { Thread } from '@lockstep/threads';
import type { Root } from './root.js';
import { smallTextOf } from './small-file.js';

export interface RunningProcess {
  pid: number;
  /** The real uid. Windows has none, and gives -1. */
  uid: number;
  /** The kernel's short name for it, which a program can set. */
  name: string;
  /** Linux shows this to the process's own account, so call it with that account's rights. Null once it has ended. */
  program(): Program | null;
}

/** What a process runs, as inside paths. It holds no other part of a command line. */
export interface Program {
  executable: string;
  /** For an interpreter such as Node. */
  script?: string;
}

/** A client that was seen running. It is plain JSON, which the scan keeps for each account. */
export interface ClientPlace {
  target: 'claude-code' | 'codex';
  path: string;
}

/** Every process, or under `--root` those in the root's own `proc` folder. It never throws. */
export function listProcesses(root: Root): RunningProcess[] {
  try {
    const proc = root.host('/proc');
    return readdirSync(proc).flatMap((pid): RunningProcess[] => {
      const status = /^\d+$/.test(pid) ? smallTextOf(`${proc}/${pid}/status`) : '';
      const [uid, name = ''] = [/^Uid:\s+(\d+)/m.exec(status)?.[1], /^Name:\t(.*)/m.exec(status)?.[1]];
      const program = (): Program | null => {
        try {
          return { executable: readlinkSync(`${proc}/${pid}/exe`) };
        } catch {
          return null;
        }
      };
      return uid === undefined ? [] : [{ pid: Number(pid), uid: Number(uid), name, program }];
    });
  } catch {
    return [];
  }
}

/** Whether any account has a process with this id. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** When a process started, in Linux's own ticks. Empty where that cannot be told. */
export function startOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? '';
  } catch {
    return '';
  }
}

/** A killed run sends no notice of its end, so this looks for its process. The start time tells a reused id apart. */
export function stillRuns({ pid, started }: Thread['runs'][number]): boolean {
  return isAlive(pid) && startOf(pid) === started;
}
