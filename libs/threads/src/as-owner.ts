// Runs a program as the owner of a thread, so that the agent never reads a user's folders with root's rights.
import { spawn } from 'node:child_process';
import type { Owner } from './thread.js';

const NOBODY = 65_534;
const TIMEOUT_MS = 10_000;
const MAX_OUTPUT = 1024 * 1024;

export interface Ended {
  /** The exit code, or why there is none. */
  code: number | 'not_started' | 'timed_out' | 'killed';
  stdout: string;
  stderr: string;
}

/** Whom to become. Root's own threads are read as `nobody`, and a caller who is not root stays as it is. */
export function idsFor(owner: Owner): Owner | undefined {
  if (process.geteuid?.() !== 0) return undefined;
  return owner.uid === 0 ? { uid: NOBODY, gid: NOBODY } : owner;
}

/** Runs a program with a bare environment. It starts in `/`, since a `cwd` would be entered with root's rights. */
export function runAsOwner(
  owner: Owner,
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
  input = '',
): Promise<Ended> {
  return new Promise((resolve) => {
    const child = spawn(program, args, {
      ...idsFor(owner),
      cwd: '/',
      env: { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot, LC_ALL: 'C', ...env },
    });
    child.stdin?.on('error', () => undefined).end(input);
    const output = { stdout: '', stderr: '' };
    // Nothing waits for the process: one that is stuck in a dead file system outlasts even SIGKILL.
    const end = (code: Ended['code']): void => {
      clearTimeout(timer);
      child.kill('SIGKILL');
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
      child.unref();
      resolve({ code, ...output });
    };
    const timer = setTimeout(() => end('timed_out'), TIMEOUT_MS);
    child.on('error', () => end('not_started')).on('close', (code) => end(code ?? 'killed'));
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.setEncoding('utf8').on('data', (text: string) => {
        if ((output[name] += text).length > MAX_OUTPUT) end('killed');
      });
    }
  });
}
