import { createHash } from 'node:crypto';

/** Equal only for equal data. Null for data that is nested too deeply to tell. */
export function digestOf(data: unknown): string | null {
  // A file may hold 1e999, which JSON would write as null.
  const exact = (_: string, value: unknown): unknown =>
    value === Infinity || value === -Infinity ? `\0${value}` : value;
  try {
    return createHash('sha256').update(JSON.stringify(data, exact)).digest('base64url');
  } catch {
    return null;
  }
}
