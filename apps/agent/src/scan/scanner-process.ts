// Starts the scanner with limits on its time and memory, and collects its messages.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import type { ScannerJob, ScannerMessage } from './messages.js';

/** For a folder to answer. An automounter may first have to reach its server. */
const REACH_SECONDS = 10;
const MEMORY_MIB = 1024;

export interface ScannerOptions {
  signal?: AbortSignal;
  /** How long the device's part, or one account's, may take. */
  stepSeconds?: number;
  script?: string;
}

export interface Scanner {
  /** After the `last` job it ends by itself. */
  send(job: ScannerJob, options?: { last: boolean }): void;
  /** Nothing more is heard of it. */
  kill(): void;
}

/** `onEnd` is called at most once, with the reason unless it finished all its jobs. */
export function startScanner(
  onMessage: (message: ScannerMessage) => void,
  onEnd: (failure?: string) => void,
  { signal, script = join(__dirname, 'scanner.cjs') }: ScannerOptions = {},
): Scanner {
  const child = spawn(process.execPath, [script], {
    cwd: '/',
    env: {
      PATH: process.env.PATH,
      SystemRoot: process.env.SystemRoot,
      // The self-contained agent takes no Node flags. Where it ignores this too, the same limit is built in.
      NODE_OPTIONS: `--max-old-space-size=${MEMORY_MIB}`,
    },
    // A crash report could quote a user's file.
    stdio: ['pipe', 'pipe', 'ignore'],
    killSignal: 'SIGKILL',
    signal,
  });
  let isOver = false;
  const kill = (): void => {
    isOver = true;
    // A process stuck in a dead file system outlasts even SIGKILL, so nothing waits for it.
    child.kill('SIGKILL');
    child.stdin.destroy();
    child.stdout.destroy();
    child.unref();
  };
  const end = (failure?: string): void => {
    if (isOver) return;
    kill();
    onEnd(failure);
  };
  let unfinished = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    try {
      for (const line of lines) if (!isOver) onMessage(JSON.parse(line) as ScannerMessage);
    } catch {
      end('the scan stopped short');
    }
  });
  child.stdin.on('error', () => undefined);
  child.on('error', (error: NodeJS.ErrnoException) => end(`the scan could not run (${error.code})`));
  child.on('close', (code) => end(code === 0 ? undefined : 'the scan ran out of memory, or was killed'));
  return {
    kill,
    send(job, options) {
      child.stdin.write(`${JSON.stringify(job)}\n`);
      if (options?.last) child.stdin.end();
    },
  };
}

/** Runs one job in a scanner. Its messages end with `failed` if it did not finish. */
export function runScanner(job: ScannerJob, options: ScannerOptions = {}): Promise<ScannerMessage[]> {
  const { stepSeconds = 30 } = options;
  return new Promise((resolve) => {
    const messages: ScannerMessage[] = [];
    let timer: NodeJS.Timeout | undefined;
    const end = (failure?: string): void => {
      clearTimeout(timer);
      scanner.kill();
      resolve(failure ? [...messages, { kind: 'failed', code: 'scan-failed', message: failure }] : messages);
    };
    const allow = (seconds: number): void => {
      clearTimeout(timer);
      timer = setTimeout(() => end(`the scan took over ${seconds} seconds`), seconds * 1000);
    };
    const take = (message: ScannerMessage): void => {
      // Only the last of these says anything.
      if (messages.at(-1)?.kind === 'reaching') messages.pop();
      messages.push(message);
      const isReaching = message.kind === 'reaching' && message.path !== null;
      allow(isReaching ? Math.min(REACH_SECONDS, stepSeconds) : stepSeconds);
    };
    const scanner = startScanner(take, end, options);
    allow(stepSeconds);
    scanner.send(job, { last: true });
  });
}
