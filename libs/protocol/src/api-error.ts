import {
  LockstepError,
  policyDiffSchema,
  problemSchema,
  type ErrorCode,
  type Problem,
} from '@lockstep/model';
import * as z from 'zod';
import type { FieldFault } from './field-faults.js';

/** Published work that a change would undo or end. */
export const conflictSchema = z.object({
  name: z.string(),
  /** `undoes`: what is in force, or a deletion. The others end a monitored revision, or a rollout. */
  kind: z.enum(['undoes', 'ends-monitoring', 'ends-rollout']),
  authors: z.array(z.string()),
  /** The policy's base with which the change goes ahead. */
  base: z.number().int().nonnegative(),
  message: z.string(),
  /** From their revision to what the change would leave. */
  diff: policyDiffSchema,
});
export type Conflict = z.infer<typeof conflictSchema>;

/** Every error reply, as `application/problem+json` (RFC 9457). `code` is stable; the wording is not. */
export const problemDetailsSchema = z.object({
  title: z.string(),
  status: z.number().int(),
  code: z.string(),
  detail: z.string(),
  /** With `invalid-policy`: everything that the check found. */
  problems: z.array(problemSchema).optional(),
  /** With `stale-base`: other people's work that the change would undo or end. */
  conflicts: z.array(conflictSchema).optional(),
  /** `unknown` when the server cannot tell whether the change was made. Any other refusal changed nothing. */
  outcome: z.string().optional(),
});
export type ProblemDetails = z.infer<typeof problemDetailsSchema>;

interface Details {
  /** Left out when no reply came. */
  status?: number;
  problems?: Problem[];
  conflicts?: Conflict[];
  retryAfterMs?: number;
  /** With `invalid-request`: the field at fault. */
  field?: FieldFault;
  /** The request may have reached the server, and nothing says that the server refused it. */
  mayHaveActed?: boolean;
  /** Set when that request was a change. */
  outcome?: 'unknown';
  cause?: unknown;
}

/** A call that failed: with the server's code, or `unreachable`, `too-large`, `bad-reply` or `bad-url`. */
export class ApiError extends LockstepError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly details: Details = {},
  ) {
    super(code, message, { cause: details.cause });
  }
}
