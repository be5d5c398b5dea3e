// Runs the built programs as a user does.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const LOCKSTEP = join(CHECKOUT, 'bin/lockstep.js');
export const AGENT = join(CHECKOUT, 'bin/lockstep-agent.cjs');
export const SYSTEM_PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`;

export interface Options {
  /** Added to a bare environment: nothing of the caller's leaks in. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Buffer;
  uid?: number;
  gid?: number;
}

export interface Result {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** `stdout`, parsed. */
  readonly json: any;
}

export interface Running {
  child: ChildProcess;
  /** Both streams so far. */
  output(): string;
  /** Resolves once the output matches, and rejects if the program ends first. */
  prints(pattern: RegExp): Promise<RegExpExecArray>;
  ended: Promise<Result>;
  stop(signal?: NodeJS.Signals): Promise<Result>;
}

export function start(program: string, args: string[], { env, input, ...rest }: Options = {}): Running {
  const child = spawn(program, args, { ...rest, env: { PATH: SYSTEM_PATH, HOME: '/nonexistent', ...env } });
  const seen = { stdout: '', stderr: '', both: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      seen[name] += text;
      seen.both += text;
      child.emit('output');
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const ended = once(child, 'close').then(([code, signal]) => ({
    code,
    signal,
    stdout: seen.stdout,
    stderr: seen.stderr,
    get json() {
      return JSON.parse(seen.stdout);
    },
  }));
  const prints = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(seen.both);
        if (!match) return;
        child.off('output', look);
        resolve(match);
      };
      child.on('output', look);
      look();
      ended.then(() => reject(new Error(`Ended without printing ${pattern}:\n${seen.both}`)), reject);
    });
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return ended;
  };
  return { child, output: () => seen.both, prints, ended, stop };
}

export const run = (program: string, args: string[], options?: Options) =>
  start(program, args, options).ended;
export const lockstep = (args: string[], options?: Options) =>
  run(process.execPath, [LOCKSTEP, ...args], options);

export interface Scratch {
  path: string;
  remove(): void;
}

/** A new folder that other accounts can enter. */
export function scratch(): Scratch {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-')));
  chmodSync(path, 0o755);
  return { path, remove: () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }) };
}
