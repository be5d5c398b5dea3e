// The ledger: what the agent last wrote, what went wrong, and what it last reported. Only root reads it, and its
// public part is copied to the summary.
import { readJson, writeAtomic } from '@lockstep/disk';
import { lockNameSchema, lockSchema } from '@lockstep/model';
import { counterSchema, incidentSchema, timeSchema, type Incident } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { fileText, STATE, fieldPerTarget } from './files.js';
import { withStateLock } from './lock.js';

const MAX_INCIDENTS = 100;

const worsenedLocksSchema = z.partialRecord(lockNameSchema, lockSchema.omit({ reason: true }));
export type WorsenedLocks = z.infer<typeof worsenedLocksSchema>;

/** The locks that some account makes worse. `others` is for Claude Code. It names no account. */
const worsenedByTargetSchema = z.object({
  others: worsenedLocksSchema,
  ...fieldPerTarget('Others', () => worsenedLocksSchema.optional()),
});
export type WorsenedByTarget = z.infer<typeof worsenedByTargetSchema>;

/** The public part of the ledger. Anyone on the machine may read it. */
export const summarySchema = z.object({
  format: z.literal(1),
  /** Why the server's last offer was refused. Null once one is accepted. */
  refusal: incidentSchema.nullable(),
  /** Set for as long as one of the agent's files cannot be written. */
  fault: incidentSchema.nullable(),
  revoked: z.boolean(),
  /** What differs from the machine that enrolled, in words. */
  changedMarks: z.string().nullable(),
  /** What the server said, for as long as it turns reports away because it saw a copy. */
  cloneFlag: z.string().nullable(),
  /** An ephemeral device has had its one sync, and calls its server no more. */
  retired: z.boolean(),
  lastTampering: incidentSchema.nullable(),
  /** The last scan that root reported. */
  lastScan: z
    .object({ at: timeSchema, digest: z.string().nullable(), ...worsenedByTargetSchema.shape })
    .nullable(),
});
export type Summary = z.infer<typeof summarySchema>;

const ledgerSchema = summarySchema.extend({
  /**
   * The hash of what was last written to each file that the agent keeps. It tells tampering from an update.
   * An optional target's folder is listed when the agent made it.
   */
  written: z.record(z.string(), z.string()),
  /** Not yet in a report. */
  incidents: z.array(incidentSchema),
  lastReport: z.object({ counter: counterSchema, madeAt: timeSchema, fingerprint: z.string() }).nullable(),
  /** The hashes of the states that the server last took, newest first. */
  sentStates: z.array(z.string()).default([]),
});
export type Ledger = z.infer<typeof ledgerSchema>;

export const EMPTY_LEDGER: Ledger = {
  format: 1,
  refusal: null,
  fault: null,
  revoked: false,
  changedMarks: null,
  cloneFlag: null,
  retired: false,
  lastTampering: null,
  lastScan: null,
  written: {},
  incidents: [],
  lastReport: null,
  sentStates: [],
};

/** A missing or damaged ledger reads as empty. That is safe, since nothing in it decides what is trusted. */
export function readLedger(root: Root): Ledger {
  const stored = readJson(root.host(STATE.ledger), ledgerSchema);
  return stored.state === 'read' ? stored.value : EMPTY_LEDGER;
}

export function writeLedger(root: Root, ledger: Ledger): void {
  if (fileText(ledger) !== fileText(readLedger(root))) {
    writeAtomic(root.entry(STATE.ledger), fileText(ledger), 0o600);
  }
  const summary = fileText(summarySchema.parse(ledger));
  if (summary !== fileText(readSummary(root))) writeAtomic(root.entry(STATE.summary), summary, 0o644);
}

/** Records what the server said. The caller must not hold the state lock. */
export async function noteInLedger(root: Root, change: Partial<Ledger>): Promise<void> {
  const changed = (): Ledger => ({ ...readLedger(root), ...change });
  if (fileText(changed()) === fileText(readLedger(root))) return;
  await withStateLock(root, () => writeLedger(root, changed()));
}

export function readSummary(root: Root): Summary | null {
  const stored = readJson(root.host(STATE.summary), summarySchema);
  return stored.state === 'read' ? stored.value : null;
}

export function incident(kind: Incident['kind'], code: string, message: string): Incident {
  return { kind, code, message: message.slice(0, 2000), at: new Date().toISOString() };
}

export function withIncidents(ledger: Ledger, incidents: readonly Incident[]): Ledger {
  return {
    ...ledger,
    incidents: [...ledger.incidents, ...incidents].slice(-MAX_INCIDENTS),
    lastTampering: incidents.findLast(({ kind }) => kind === 'tampering') ?? ledger.lastTampering,
  };
}
