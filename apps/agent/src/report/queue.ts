// Signed reports wait here, one file each, until the server has stored them.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, writeAtomic } from '@lockstep/disk';

export interface QueueLimits {
  reports: number;
  bytes: number;
}

/** About three months of hourly reports. */
const LIMITS: QueueLimits = { reports: 2500, bytes: 64 * 1024 * 1024 };

export interface QueuedReport {
  path: string;
  counter: number;
  bytes: number;
}

/** Oldest first. */
export function queuedReports(folder: string): QueuedReport[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => /^\d+\.jws$/.test(name))
    .map((name) => {
      const path = join(folder, name);
      return {
        path,
        counter: parseInt(name, 10),
        bytes: statSync(path, { throwIfNoEntry: false })?.size ?? 0,
      };
    })
    .sort((a, b) => a.counter - b.counter);
}

/** Adds a report. Over the limits the oldest go, and that time shows on the server as unobserved. */
export function enqueue(folder: string, counter: number, signed: string, limits = LIMITS): void {
  makeFolder(folder, 0o700);
  writeAtomic(join(folder, `${counter}.jws`), signed, 0o600);
  let bytes = 0;
  for (const [newer, report] of queuedReports(folder).reverse().entries()) {
    bytes += report.bytes;
    if (newer >= limits.reports || bytes > limits.bytes) rmSync(report.path, { force: true });
  }
}
