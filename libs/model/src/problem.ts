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

/** Keys and list positions, from the top of a value. */
export type KeyPath = readonly (string | number)[];

/** A problem that has not been given its file and line yet. */
export interface Remark extends Pick<Problem, 'severity' | 'code' | 'message' | 'fix'> {
  at: KeyPath;
}

function remark(severity: Problem['severity']) {
  return (code: string, at: KeyPath, message: string, fix?: string): Remark => ({
    severity,
    code,
    at,
    message,
    ...(fix !== undefined && { fix }),
  });
}

export const error = remark('error');
export const warning = remark('warning');
export const note = remark('note');

export function isError({ severity }: Pick<Problem, 'severity'>): boolean {
  return severity === 'error';
}

/** `a.b[2].c` */
export function dotted(path: KeyPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : index === 0 ? step : `.${step}`))
    .join('');
}

/** The author's text for a message, cut to a length that a person can read. Never give it an `env` value. */
export function quoted(text: string): string {
  const cut = text.length > 120 ? `${text.slice(0, 120).replace(/\p{Cs}$/u, '')}…` : text;
  return `"${cut}"`;
}
