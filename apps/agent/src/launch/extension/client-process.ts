// The client that called the launcher. The environment that it started with is the user's own: no settings file can
// change it.
import { execFileSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import type { Variables } from './environment.js';

export interface ClientProcess {
  pid: number;
  /** The folder that it works in. Null where that cannot be read. */
  folder: string | null;
  /** The environment that it started with, as far as that can be read. */
  env: Variables;
}

/** The client starts a hook's launcher through a shell, which may stay in between. */
const SHELL_COMMAND = /^([\w./-]*\/)?(sh|dash|bash|zsh)[\0 ]-c[\0 ]/;

/** @param given The launcher's own variables. `parent` is its parent's pid. */
export function findClient(given: Variables, parent: number): ClientProcess {
  try {
    return process.platform === 'linux' ? fromProc(parent) : fromPs(parent, given);
  } catch {
    return { pid: parent, folder: null, env: {} };
  }
}

/** Its program and arguments. `ps` joins them with spaces, so on macOS an argument with a space comes in parts. */
export function commandOf({ pid }: ClientProcess): { program?: string; args: string[]; isSplit: boolean } {
  if (process.platform !== 'linux')
    return { args: ps(pid, '-o', 'command=').split(' ').slice(1), isSplit: true };
  const args = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').slice(1, -1);
  try {
    return { program: readlinkSync(`/proc/${pid}/exe`), args, isSplit: false };
  } catch {
    return { args, isSplit: false };
  }
}

function fromProc(parent: number): ClientProcess {
  const read = (pid: number, name: string): string => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  const isShell = SHELL_COMMAND.test(read(parent, 'cmdline'));
  const pid = isShell ? Number(/^PPid:\t(\d+)/m.exec(read(parent, 'status'))?.[1]) : parent;
  try {
    return { pid, folder: readlinkSync(`/proc/${pid}/cwd`), env: parseEnviron(read(pid, 'environ')) };
  } catch {
    return { pid, folder: null, env: {} };
  }
}

function parseEnviron(text: string): Variables {
  const pairs = text.split('\0').map((pair) => /^([^=]+)=(.*)$/s.exec(pair));
  return Object.fromEntries(
    pairs.flatMap((pair) => (pair ? [[pair[1], pair[2]]] : [])) as [string, string][],
  );
}

/** `ps` joins the variables with spaces, so they cannot be told apart. It can only confirm those that were given. */
function fromPs(parent: number, given: Variables): ClientProcess {
  const pid = SHELL_COMMAND.test(ps(parent, '-o', 'command=')) ? Number(ps(parent, '-o', 'ppid=')) : parent;
  const listed = `${ps(pid, '-E', '-o', 'command=')} `;
  const confirmed = Object.entries(given).filter(([name, value]) => listed.includes(` ${name}=${value} `));
  return { pid, folder: null, env: Object.fromEntries(confirmed) };
}

function ps(pid: number, ...options: string[]): string {
  return execFileSync('/bin/ps', ['-ww', ...options, '-p', String(pid)], {
    encoding: 'utf8',
    env: {},
  }).trim();
}
