// Keeps the end of what a command under `run` says on stderr, so that a failure can be explained. Whoever reads that
// stderr gets the same bytes in the same order, and a terminal stays the command's own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, closeSync, constants, fstatSync, openSync, readSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { SHELL, SYSTEM_PATH, type Companion } from '@lockstep/runtime';

export interface TailPlan {
  /** How much to keep. */
  bytes: number;
  /** Whether stderr can be a pipe, even on a terminal. */
  needsNoTerminal: boolean;
}

export interface ErrorTail extends Companion {
  /** Call it once the command has ended. It resolves when the last byte has been passed on. */
  read(): Promise<string>;
}

const PIPE = 'errors';
const READY = `trap '' HUP INT; mkfifo -m 600 ${PIPE} && echo >&3 || exit; exec 3>&-`;
/**
 * Node would stop serving the sandbox's proxy while the reader is slow. And tee alone would drop what follows, if the
 * pipe is full while another program that shares it has made it non-blocking.
 */
const PASS_ON = `command -v socat >/dev/null || exit; ${READY}
{ tee /dev/fd/3 <${PIPE} | socat -b 4096 -u FD:0 FD:1,shut-none >&4; } 4>&2 3>&1 2>/dev/null | tail -c "$1"`;
const KEEP = `${READY}; exec tail -c "$1" <${PIPE}`;

/** @param folder One that the command can read. */
export async function keepErrorTail(
  folder: string,
  { bytes, needsNoTerminal }: TailPlan,
  env: NodeJS.ProcessEnv,
): Promise<ErrorTail | null> {
  try {
    const [output, errors] = [fstatSync(1), fstatSync(2)];
    if (errors.isFile()) return fromFile(errors.size, bytes);
    if (isatty(2))
      return needsNoTerminal ? await passedOn(folder, bytes, false) : await fromGit(folder, bytes, env);
    if (!errors.isFIFO() && !errors.isSocket()) return null;
    return await passedOn(folder, bytes, output.dev === errors.dev && output.ino === errors.ino);
  } catch {
    return null;
  }
}

function fromFile(start: number, most: number): ErrorTail {
  const read = (): string => {
    const file = openSync('/proc/self/fd/2', constants.O_RDONLY);
    try {
      const [bytes, from] = [Buffer.alloc(most), Math.max(start, fstatSync(file).size - most)];
      return bytes.toString('utf8', 0, readSync(file, bytes, 0, most, from));
    } finally {
      closeSync(file);
    }
  };
  return {
    read: () =>
      Promise.resolve()
        .then(read)
        .catch(() => ''),
  };
}

/** @param isShared Whether stdout is the same pipe. It then takes the same way, which keeps the two in order. */
async function passedOn(folder: string, bytes: number, isShared: boolean): Promise<ErrorTail> {
  // Node makes its stderr non-blocking when it first opens it. Starting the shell puts that right, so it comes second.
  process.stderr.on('error', () => undefined);
  const { pipe, read } = await openPipe(folder, PASS_ON, bytes);
  rmSync(join(folder, PIPE));
  return { stderr: pipe, ...(isShared && { stdout: pipe }), read };
}

/** Nothing can read a terminal back. But git repeats its errors in its trace, however deep in the command it runs. */
async function fromGit(folder: string, bytes: number, env: NodeJS.ProcessEnv): Promise<ErrorTail | null> {
  if (env.GIT_TRACE2 !== undefined) return null;
  const { read } = await openPipe(folder, KEEP, bytes);
  // Its arguments, such as a commit's message, are no errors.
  const errorsOf = (trace: string): string => trace.replace(/^(start|alias|def_param) .*$/gm, '');
  return {
    env: { GIT_TRACE2: join(folder, PIPE), GIT_TRACE2_BRIEF: '1' },
    read: () => read().then(errorsOf),
  };
}

async function openPipe(
  folder: string,
  script: string,
  bytes: number,
): Promise<{ pipe: number; read: ErrorTail['read'] }> {
  const child = spawn(SHELL, ['-c', script, 'lockstep-errors', String(bytes)], {
    cwd: folder,
    env: { PATH: SYSTEM_PATH },
    stdio: ['ignore', 'pipe', 2, 'pipe'],
    detached: true,
  });
  await once(child, 'spawn');
  const [, kept, , ready] = child.stdio as unknown as Socket[];
  if (!kept || !ready || (await text(ready)) === '') throw new Error('The pipe was not made.');
  const pipe = openSync(join(folder, PIPE), constants.O_WRONLY);
  // So that no other sandbox of this user reads it.
  chmodSync(join(folder, PIPE), 0o200);
  const tail = text(kept);
  // If the command never starts, nobody reads, and this process must still be able to end.
  child.unref();
  kept.unref();
  const read = (): Promise<string> => {
    kept.ref();
    closeSync(pipe);
    return tail;
  };
  return { pipe, read };
}

/** Node's own `text` loads web streams and blobs, which a launch has no time for. */
async function text(stream: Socket): Promise<string> {
  return Buffer.concat((await stream.toArray()) as Buffer[]).toString();
}
