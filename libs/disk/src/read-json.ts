import { readFileSync } from 'node:fs';
import type * as z from 'zod';

export type Stored<T> =
  { state: 'read'; value: T } | { state: 'absent' } | { state: 'unreadable' | 'invalid'; reason: string };

/** Reads a file that Lockstep wrote itself. */
export function readJson<T>(path: string, schema: z.ZodType<T>): Stored<T> {
  let raw: unknown;
  try {
    raw = JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    if (error instanceof SyntaxError) return { state: 'invalid', reason: 'it is not valid JSON' };
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return { state: 'absent' };
    return { state: 'unreadable', reason: `it cannot be read (${code})` };
  }
  const parsed = schema.safeParse(raw);
  if (parsed.success) return { state: 'read', value: parsed.data };
  return { state: 'invalid', reason: `"${parsed.error.issues[0]?.path.join('.')}" is missing or malformed` };
}
