// Signed reports wait here, one file each, until the server has stored them.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, writeAtomic } from '@lockstep/disk';
import { signReport, verifyReport, type Report, type Signer } from '@lockstep/trust';
import { abridged, inDroppingOrder, stateOf, type ReportedState } from './thinning.js';

const MAX_BYTES = 64 * 1024 * 1024;
/** A file counts as whole blocks, which also bounds how many there are. */
const BLOCK_BYTES = 4096;
/** A full queue is cut to this part of its limit, so that a flood does not have it read for each report. */
const CUT_TO = 0.9;

/** The device whose queue it is. */
export interface Reporter {
  id: string;
  signer: Signer;
}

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

/** Null once it is gone: `sync` and the daemon may be sending the same queue. */
export function readUnlessSent({ path }: QueuedReport): string | null {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return null;
    throw error;
  }
}

export function enqueue(folder: string, counter: number, signed: string): void {
  makeFolder(folder, 0o700);
  writeAtomic(join(folder, `${counter}.jws`), signed, 0o600);
}

/**
 * Keeps the queue within its limit. It first abridges the oldest reports, which loses no change of state. Only when
 * thousands of abridged ones fill it does it drop any. The server sees that in `previous`, and counts no lock as held
 * for that time.
 */
export async function keepWithinLimit(folder: string, reporter: Reporter, limit = MAX_BYTES): Promise<void> {
  const queued = queuedReports(folder);
  let used = queued.reduce((sum, { bytes }) => sum + onDisk(bytes), 0);
  if (used <= limit) return;

  const states: (ReportedState & Pick<QueuedReport, 'path' | 'bytes'>)[] = [];
  for (const each of queued) {
    if (used <= limit * CUT_TO) return;
    const report = await openQueued(each, reporter);
    let { bytes } = each;
    if (report && bytes > BLOCK_BYTES && each !== queued.at(-1)) {
      const shorter = await signReport(abridged(report), reporter.signer);
      if (onDisk(shorter.length) < onDisk(bytes)) {
        writeAtomic(each.path, shorter, 0o600);
        bytes = shorter.length;
      }
    }
    used -= onDisk(each.bytes) - (report ? onDisk(bytes) : 0);
    if (report) states.push({ path: each.path, bytes, ...stateOf(report) });
    else rmSync(each.path, { force: true });
  }
  for (const { path, bytes } of inDroppingOrder(states)) {
    if (used <= limit * CUT_TO) return;
    rmSync(path, { force: true });
    used -= onDisk(bytes);
  }
}

/** Null if it is gone or damaged. The key signs nothing again that it had not signed. */
export async function openQueued(queued: QueuedReport, { id, signer }: Reporter): Promise<Report | null> {
  const opened = await verifyReport(readUnlessSent(queued) ?? '', { id, publicKey: signer.publicKey });
  return opened.ok ? opened.value : null;
}

function onDisk(bytes: number): number {
  return Math.ceil(Math.max(bytes, 1) / BLOCK_BYTES) * BLOCK_BYTES;
}
