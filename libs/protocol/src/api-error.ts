import { LockstepError, problemSchema, type ErrorCode, type Problem } from '@lockstep/model';
import * as z from 'zod';

/** Every error reply, as `application/problem+json` (RFC 9457). `code` is stable; the wording is not. */
export const problemDetailsSchema = z.object({
  title: z.string(),
  status: z.number().int(),
  code: z.string(),
  detail: z.string(),
  /** With `invalid-policy`: everything that the check found. */
  problems: z.array(problemSchema).optional(),
});
export type ProblemDetails = z.infer<typeof problemDetailsSchema>;

interface Details {
  /** Left out when no reply came. */
  status?: number;
  problems?: Problem[];
  retryAfterMs?: number;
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
