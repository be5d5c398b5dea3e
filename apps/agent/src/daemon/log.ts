// The daemon's log.
import { appendFileSync, renameSync, statSync } from 'node:fs';

const MAX_FILE_BYTES = 5 * 2 ** 20;

let logFile: string | undefined;

/** For launchd, which never rotates a log, and Task Scheduler, which keeps none. */
export function logTo(file: string): void {
  logFile = file;
}

/** One JSON object a line, on stderr unless there is a log file that can be written. */
export function log(level: 'info' | 'warn' | 'error', event: string, msg: string): void {
  const line = `${JSON.stringify({ level, time: new Date().toISOString(), event, msg })}\n`;
  if (logFile === undefined || !append(logFile, line)) process.stderr.write(line);
}

function append(file: string, line: string): boolean {
  try {
    const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size >= MAX_FILE_BYTES) renameSync(file, `${file}.1`);
    appendFileSync(file, line, { mode: 0o600 });
    return true;
  } catch {
    return false;
  }
}
