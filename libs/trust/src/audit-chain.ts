// The audit trail's formats: chained events, checkpoints, and the signed range that frames an export.
import { digestSchema, jsonObjectSchema } from '@lockstep/model';
import * as z from 'zod';
import { counterSchema, timeSchema } from './document.js';
import { keyBundleSchema, type KeyBundle } from './key-set.js';
import { canonicalJson, sha256Hex } from './keys.js';
import { MAX_BYTES } from './limits.js';
import type { StatementKind } from './statement.js';

/** The `previous` of the first event. */
export const CHAIN_START = '0'.repeat(64);

export const chainedEventSchema = z.object({
  /** Counts from 1, with no gaps. */
  id: counterSchema,
  at: timeSchema,
  actor: z.string(),
  action: z.string(),
  subject: z.string(),
  details: jsonObjectSchema,
  previous: digestSchema,
  hash: digestSchema,
});
export type ChainedEvent = z.infer<typeof chainedEventSchema>;

/** Covers every field but `hash`. The database computes the same when it appends an event. */
export function hashOfEvent({ hash: _hash, ...event }: Partial<ChainedEvent>): string {
  return sha256Hex(canonicalJson(event));
}

/** A checkpoint is an event itself. Its `details.signed` states the id and hash of the event before it. */
export const CHECKPOINT_ACTION = 'audit.checkpoint';

export const CHECKPOINT: StatementKind<{ last: number; head: string; signedAt: string }> = {
  name: 'checkpoint',
  typ: 'lockstep-audit-checkpoint+jws',
  maxBytes: MAX_BYTES.auditStatement,
  schema: z.object({ last: counterSchema, head: digestSchema, signedAt: timeSchema }),
};

export const auditRangeSchema = z.object({
  /** The times asked for: `from` is included and `to` is not. Null leaves that end open. */
  from: timeSchema.nullable(),
  to: timeSchema.nullable(),
  /** Event ids. In an empty range, `last` is one less than `first`. */
  first: counterSchema,
  last: counterSchema,
  count: counterSchema,
  /** The hash of the event before the first, and that of the last. */
  previous: digestSchema,
  head: digestSchema,
  exportedAt: timeSchema,
  /** `hashOfKeys` of the export's key bundle. */
  keysHash: digestSchema,
});
export type AuditRange = z.infer<typeof auditRangeSchema>;

export const AUDIT_RANGE: StatementKind<AuditRange> = {
  name: 'range',
  typ: 'lockstep-audit-range+jws',
  maxBytes: MAX_BYTES.auditStatement,
  schema: auditRangeSchema,
};

export function hashOfKeys(keys: KeyBundle): string {
  return sha256Hex(canonicalJson(keys));
}

/** An export's first line. It has the signed range too, so that a reader knows each line's place as it streams. */
export const exportHeaderSchema = z.strictObject({
  type: z.literal('lockstep-audit-export'),
  keys: keyBundleSchema.strict(),
  signed: z.string(),
});
export type ExportHeader = z.infer<typeof exportHeaderSchema>;

export const SEAL_TYPE = 'lockstep-audit-seal';

/** An export's last line. */
export function sealOf(range: AuditRange, signed: string): object {
  return { type: SEAL_TYPE, ...range, signed };
}
