// What any account may learn of the daemon: whether it runs, and why it has not enrolled yet.
import { chmodSync, rmSync } from 'node:fs';
import { isLocked, lockFile, readJson, writeAtomic, type FileLock } from '@lockstep/disk';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { fileText, STATE } from './files.js';

export type DaemonState = 'running' | 'stopped' | 'never-started';

/**
 * Takes the lock that shows a running daemon. Unlike a pid file, a kernel lock ends with its holder. The file is new,
 * and private until it is locked, so no account can take it first. Null when it cannot be made, as on a full disk:
 * the daemon must still keep the policy.
 */
export async function markDaemonRunning(root: Root): Promise<FileLock | null> {
  const path = root.entry(STATE.presence);
  try {
    rmSync(path, { force: true });
    const lock = await lockFile(path);
    chmodSync(path, 0o644);
    return lock;
  } catch {
    return null;
  }
}

export async function daemonStateOf(root: Root): Promise<DaemonState> {
  try {
    return (await isLocked(root.host(STATE.presence))) ? 'running' : 'stopped';
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'never-started' : 'stopped';
  }
}

/** Why the daemon has not enrolled yet. Anyone on the machine may read it, so it never holds the token. */
const attemptSchema = z.object({
  format: z.literal(1),
  at: timeSchema,
  /** `no-settings`, `unsafe-settings`, `bad-settings`, or the code with which `enroll` would fail. */
  code: z.string(),
  message: z.string(),
});
export type Attempt = z.infer<typeof attemptSchema>;

/** Null before the daemon's first attempt, and once the machine is enrolled. */
export function lastEnrollmentAttempt(root: Root): Attempt | null {
  const stored = readJson(root.host(STATE.enrollmentAttempt), attemptSchema);
  return stored.state === 'read' ? stored.value : null;
}

export function recordEnrollmentAttempt(
  root: Root,
  { code, message }: Pick<Attempt, 'code' | 'message'>,
): void {
  const attempt: Attempt = { format: 1, at: new Date().toISOString(), code, message };
  writeAtomic(root.entry(STATE.enrollmentAttempt), fileText(attempt), 0o644);
}
