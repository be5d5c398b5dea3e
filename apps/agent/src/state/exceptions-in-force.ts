// Which exceptions hold at this moment. It needs neither root nor the server.
import { uptime } from 'node:os';
import { readJson } from '@lockstep/disk';
import type { PolicyContent } from '@lockstep/model';
import { withExceptions } from '@lockstep/settings';
import type { LeasedException, Monitored, Trust } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { liveIn, recordSchema, timeOf, type Clocks, type ExceptionRecord } from './exception-record.js';
import { STATE } from './files.js';
import { othersCanWrite } from './stored-trust.js';

/** A timer stands still while the machine sleeps, and does not notice a clock that is set forward. */
const LONGEST_WAIT_MS = 2000;

export function readClocks(): Clocks {
  return { clockMs: Date.now(), uptimeMs: Math.round(uptime() * 1000) };
}

export function readExceptionRecord(root: Root): ExceptionRecord | null {
  const stored = readJson(root.host(STATE.exceptions), recordSchema);
  return stored.state === 'read' && !othersCanWrite(root, STATE.exceptions) ? stored.value : null;
}

/** Without the record there is no telling which exceptions have ended, so none is live. */
export function liveExceptions(root: Root, { lease }: Trust): LeasedException[] {
  const record = lease?.exceptions ? readExceptionRecord(root) : null;
  return lease && record ? liveIn(record, lease, readClocks()) : [];
}

export function contentInForce(root: Root, trust: Trust, { revision }: Monitored): PolicyContent {
  return withExceptions(revision.content, liveExceptions(root, trust));
}

/** Calls back once, as soon as one of `live` has expired. Returns the function that cancels the wait. */
export function atNextExpiry(
  root: Root,
  { lease }: Trust,
  live: readonly LeasedException[],
  onExpiry: () => void,
): () => void {
  if (!lease || live.length === 0) return () => {};
  const next = Math.min(...live.map(({ expiresAt }) => Date.parse(expiresAt)));
  const record = readExceptionRecord(root);
  const left = (): number => next - timeOf(record, lease, readClocks());
  let timer: NodeJS.Timeout;
  const wait = (): void => {
    const ms = Math.max(Math.min(left(), LONGEST_WAIT_MS), 0);
    timer = setTimeout(() => (left() <= 0 ? onExpiry() : wait()), ms).unref();
  };
  wait();
  return () => clearTimeout(timer);
}
