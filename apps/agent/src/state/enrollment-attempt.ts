import { readJson, writeAtomic } from '@lockstep/disk';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { fileText, STATE } from './files.js';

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
export function lastAttempt(root: Root): Attempt | null {
  const stored = readJson(root.host(STATE.enrollmentAttempt), attemptSchema);
  return stored.state === 'read' ? stored.value : null;
}

export function recordAttempt(root: Root, { code, message }: Pick<Attempt, 'code' | 'message'>): void {
  const attempt: Attempt = { format: 1, at: new Date().toISOString(), code, message };
  writeAtomic(root.entry(STATE.enrollmentAttempt), fileText(attempt), 0o644);
}
