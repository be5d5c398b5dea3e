// The keys of a policy file that set the terms for exceptions and threads.
import { EXCEPTION_KINDS, MOST_EXCEPTION_SECONDS, parseDuration, type Terms } from '@lockstep/model';
import * as z from 'zod';

const SETTLE_KEYS = {
  settleOnMerge: z.boolean(),
  settleAfterDays: z.preprocess(
    (value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
    z.int().min(1).max(3650).nullable(),
  ),
};

export const TERM_KEYS = {
  neverOpen: z
    .array(
      z
        .string()
        .regex(/^(~$|~\/|\/|\.\/)[^$\p{Cc}]{0,1000}$/u, 'expected a path from ~/, / or ./, with no variable'),
    )
    .max(1000),
  helpContact: z.string().regex(/^\P{Cc}{1,300}$/u, 'expected one line of up to 300 characters'),
  exceptionKinds: z.array(z.enum(EXCEPTION_KINDS)),
  maxExceptionTime: z
    .string('expected a time such as 12h or 30d')
    .refine(
      (text) => (parseDuration(text) ?? Infinity) <= MOST_EXCEPTION_SECONDS,
      'expected a time such as 12h or 30d, up to 366d',
    ),
  requireUntilMerge: z.boolean(),
  ...SETTLE_KEYS,
  settleByProject: z.record(z.string(), z.strictObject(SETTLE_KEYS).partial()),
};
const writtenSchema = z.object(TERM_KEYS).partial();

/** A child adds to `neverOpen` and cannot take from it. Its other terms win. Undefined when there are none. */
export function joinTerms(parent: Terms | undefined, header: object): Terms | undefined {
  const { maxExceptionTime, neverOpen = [], exceptionKinds, ...own } = writtenSchema.parse(header);
  const closed = [...new Set([...(parent?.neverOpen ?? []), ...neverOpen])];
  const terms: Terms = {
    ...parent,
    ...own,
    ...(closed.length > 0 && { neverOpen: closed }),
    ...(exceptionKinds && {
      exceptionKinds: EXCEPTION_KINDS.filter((kind) => exceptionKinds.includes(kind)),
    }),
    ...(maxExceptionTime && { maxExceptionSeconds: parseDuration(maxExceptionTime) ?? 0 }),
    ...(own.settleByProject && { settleByProject: { ...parent?.settleByProject, ...own.settleByProject } }),
  };
  return Object.keys(terms).length > 0 ? terms : undefined;
}
