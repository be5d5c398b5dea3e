// Starts the scanner with limits on its time and memory, and collects its messages.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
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

/** Runs one job in a scanner. Its messages end with `failed` if it did not finish. */
export function runScanner(
  job: ScannerJob,
  { signal, stepSeconds = 30, script = join(__dirname, 'scanner.cjs') }: ScannerOptions = {},
): Promise<ScannerMessage[]> {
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
  child.stdin.on('error', () => undefined).end(JSON.stringify(job));

  return new Promise((resolve) => {
    const messages: ScannerMessage[] = [];
    let timer: NodeJS.Timeout | undefined;
    const end = (failure?: string): void => {
      clearTimeout(timer);
      // A process stuck in a dead file system outlasts even SIGKILL, so nothing waits for it.
      child.kill('SIGKILL');
      child.stdout.destroy();
      child.unref();
      resolve(failure ? [...messages, { kind: 'failed', code: 'scan-failed', message: failure }] : messages);
    };
    const allow = (seconds: number): void => {
      clearTimeout(timer);
      timer = setTimeout(() => end(`the scan took over ${seconds} seconds`), seconds * 1000);
    };
    allow(stepSeconds);
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        const message = JSON.parse(line) as ScannerMessage;
        // Only the last of these says anything.
        if (messages.at(-1)?.kind === 'reaching') messages.pop();
        messages.push(message);
        allow(
          message.kind === 'reaching' && message.path !== null
            ? Math.min(REACH_SECONDS, stepSeconds)
            : stepSeconds,
        );
      } catch {
        end('the scan stopped short');
      }
    });
    child.on('error', (error: NodeJS.ErrnoException) => end(`the scan could not run (${error.code})`));
    child.on('close', (code) => end(code === 0 ? undefined : 'the scan ran out of memory, or was killed'));
  });
}
