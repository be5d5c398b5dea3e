// Signed reports wait here, one file each, until the server has stored them. Beside them is one file for each state
// that they name, since the server may ask for any of those.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, writeAtomic } from '@lockstep/disk';
import {
  signReport,
  stateHash,
  States,
  statesNamedBy,
  verifyReport,
  type PackedReport,
  type Report,
  type Signer,
} from '@lockstep/trust';
import { abridged, inDroppingOrder, stateOf, type ReportedState } from './thinning.js';

const MAX_BYTES = 64 * 1024 * 1024;
/** A file counts as whole blocks, which also bounds how many there are. */
const BLOCK_BYTES = 4096;
/** A full queue is cut to this part of its limit, so that a flood does not have it read for each report. */
const CUT_TO = 0.9;
const STATE_SUFFIX = '.state';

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
  return namesIn(folder)
    .filter((name) => /^\d+\.jws$/.test(name))
    .map((name) => {
      const path = join(folder, name);
      return { path, counter: parseInt(name, 10), bytes: sizeOf(path) };
    })
    .sort((a, b) => a.counter - b.counter);
}

/** Null once it is gone: `sync` and the daemon may be sending the same queue. */
export function readUnlessSent({ path }: Pick<QueuedReport, 'path'>): string | null {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return null;
    throw error;
  }
}

/** Null if it is gone or damaged. */
export function readState(folder: string, hash: string): string | null {
  const text = readUnlessSent({ path: statePath(folder, hash) });
  return text !== null && stateHash(text) === hash ? text : null;
}

/** The caller holds the state lock. The states come first, so that no crash leaves a report without them. */
export function enqueue(folder: string, counter: number, { signed, states }: PackedReport): void {
  makeFolder(folder, 0o700);
  for (const [hash, text] of states)
    if (readState(folder, hash) === null) writeAtomic(statePath(folder, hash), text, 0o600);
  writeAtomic(join(folder, `${counter}.jws`), signed, 0o600);
}

/** How much of the disk the queue takes. A state is removed when the last report that names it lets go of it. */
class Usage {
  bytes = 0;
  private readonly named = new Map<string, string[]>();
  private readonly users = new Map<string, number>();

  /** Removes the states that no report names. */
  constructor(
    private readonly folder: string,
    queued: readonly QueuedReport[],
    alsoNamed: readonly string[],
  ) {
    for (const each of queued) {
      this.named.set(each.path, statesNamedBy(readUnlessSent(each) ?? ''));
      this.bytes += onDisk(each.bytes);
    }
    for (const hash of [...alsoNamed, ...[...this.named.values()].flat()])
      this.users.set(hash, (this.users.get(hash) ?? 0) + 1);
    for (const name of namesIn(folder).filter((each) => each.endsWith(STATE_SUFFIX))) {
      if (this.users.has(name.slice(0, -STATE_SUFFIX.length)))
        this.bytes += onDisk(sizeOf(join(folder, name)));
      else rmSync(join(folder, name), { force: true });
    }
  }

  /** What a report takes, with its share of its states. */
  shareOf({ path, bytes }: QueuedReport): number {
    const shares = (this.named.get(path) ?? []).map(
      (hash) => onDisk(sizeOf(statePath(this.folder, hash))) / (this.users.get(hash) ?? 1),
    );
    return shares.reduce((sum, share) => sum + share, onDisk(bytes));
  }

  /** Puts a report that names no state in the place of this one, or else nothing. */
  replace(queued: QueuedReport, signed: string | null): void {
    if (signed === null) rmSync(queued.path, { force: true });
    else writeAtomic(queued.path, signed, 0o600);
    this.bytes += (signed === null ? 0 : onDisk(signed.length)) - onDisk(queued.bytes);
    queued.bytes = signed?.length ?? 0;
    for (const hash of this.named.get(queued.path) ?? []) {
      this.users.set(hash, (this.users.get(hash) ?? 1) - 1);
      if (this.users.get(hash) !== 0) continue;
      this.bytes -= onDisk(sizeOf(statePath(this.folder, hash)));
      rmSync(statePath(this.folder, hash), { force: true });
    }
    this.named.delete(queued.path);
  }
}

/**
 * Keeps the queue within its limit. It first abridges the oldest reports, which loses no change of state. Only when
 * thousands of abridged ones fill it does it drop any. The server sees that in `previous`, and counts no lock as held
 * for that time. The `current` states stay in any case, as the next report is likely to name them. The caller holds
 * the state lock.
 */
export async function keepWithinLimit(
  folder: string,
  reporter: Reporter,
  current: readonly string[],
  limit = MAX_BYTES,
): Promise<void> {
  const queued = queuedReports(folder);
  const used = new Usage(folder, queued, current);
  if (used.bytes <= limit) return;

  const states: (ReportedState & { queued: QueuedReport })[] = [];
  for (const each of queued) {
    if (used.bytes <= limit * CUT_TO) return;
    const report = await openQueued(folder, each, reporter);
    if (!report) {
      used.replace(each, null);
      continue;
    }
    if (used.shareOf(each) > BLOCK_BYTES && each !== queued.at(-1)) {
      const shorter = await signReport(abridged(report), reporter.signer);
      // A report that shares its states with many others would lose its findings and free next to nothing.
      if (onDisk(shorter.length) + BLOCK_BYTES <= used.shareOf(each)) used.replace(each, shorter);
    }
    states.push({ queued: each, ...stateOf(report) });
  }
  for (const each of inDroppingOrder(states)) {
    if (used.bytes <= limit * CUT_TO) return;
    used.replace(each.queued, null);
  }
}

/** Null if it or one of its states is gone or damaged. The key signs nothing again that it had not signed. */
export async function openQueued(
  folder: string,
  queued: QueuedReport,
  { id, signer }: Reporter,
): Promise<Report | null> {
  const signed = readUnlessSent(queued) ?? '';
  const states = new States(statesNamedBy(signed).flatMap((hash) => readState(folder, hash) ?? []));
  const opened = await verifyReport(signed, { id, publicKey: signer.publicKey }, states);
  return opened.ok ? opened.value : null;
}

function statePath(folder: string, hash: string): string {
  return join(folder, hash + STATE_SUFFIX);
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

function onDisk(bytes: number): number {
  return Math.ceil(Math.max(bytes, 1) / BLOCK_BYTES) * BLOCK_BYTES;
}
