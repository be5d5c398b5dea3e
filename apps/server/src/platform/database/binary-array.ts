/** The types whose binary form is their text in UTF-8, with PostgreSQL's number for each. */
const TEXT_TYPES: Record<string, number> = { text: 25, json: 114 };
const NULL = -1;

/**
 * A parameter for `$1::TYPE[]`. `pg` sends a buffer as it is, where it would escape each quote of a list's text, and
 * copy that text five times. Lists of other types are left to it.
 */
export function arrayParameter(type: string, values: unknown[]): Buffer | unknown[] {
  const oid = TEXT_TYPES[type];
  if (oid === undefined || !values.every((value) => value === null || typeof value === 'string'))
    return values;
  // Dimensions, whether any is null, the type, the length and the first index. Then each value after its size.
  const head = [1, Number(values.includes(null)), oid, values.length, 1];
  const textBytes = values.reduce((sum, value) => sum + Buffer.byteLength(value ?? ''), 0);
  const bytes = Buffer.allocUnsafe(4 * (head.length + values.length) + textBytes);
  let at = 0;
  for (const number of head) at = bytes.writeInt32BE(number, at);
  for (const value of values) {
    const size = value === null ? 0 : bytes.write(value, at + 4);
    at = bytes.writeInt32BE(value === null ? NULL : size, at) + size;
  }
  return bytes;
}
