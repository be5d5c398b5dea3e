import * as z from 'zod';

/** Something wrong with, or worth knowing about, a policy file. Only an `error` stops a publish. */
export const problemSchema = z.object({
  severity: z.enum(['error', 'warning', 'note']),
  code: z.string(),
  file: z.string(),
  /** Counts from 1. A problem with the whole file is on line 1. */
  line: z.number().int(),
  column: z.number().int().optional(),
  /** The dotted key as the file has it. Empty for the whole file. */
  path: z.string(),
  message: z.string(),
  fix: z.string().optional(),
});
export type Problem = z.infer<typeof problemSchema>;
