// The named pipes through which a sandboxed command reaches its broker.
import { execFile } from 'node:child_process';
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { SYSTEM_PATH } from './programs.js';

/** The most that a pipe takes in one piece. */
const MAX_LINE = 4096;

export async function makePipes(paths: string[]): Promise<void> {
  await promisify(execFile)('mkfifo', ['-m', '600', ...paths], { env: { PATH: SYSTEM_PATH } });
}

/** Passes on `first`, which was already taken from the pipe, and then each line, until the returned function is called. */
export function readRequests(pipe: string, first: string, onLine: (line: string) => void): () => void {
  let unfinished = '';
  const take = (chunk: string): void => {
    const lines = (unfinished + chunk).split('\n');
    unfinished = (lines.pop() ?? '').slice(0, MAX_LINE);
    for (const line of lines) onLine(line);
  };
  const { O_RDWR, O_NONBLOCK, O_NOFOLLOW } = constants;
  const fd = openSync(pipe, O_RDWR | O_NONBLOCK | O_NOFOLLOW);
  const requests = new Socket({ fd, writable: false }).setEncoding('utf8').on('data', take);
  take(`${first}\n`);
  return () => void requests.destroy();
}
