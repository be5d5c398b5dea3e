// From a policy file's bytes to its text. Kept apart so that only `lockstep` loads the encoding detector.
import { decoderFor } from '@lockstep/encoding';
import type { Problem } from '@lockstep/model';
import { fileError, LIMITS, TOO_LARGE, type PolicySource } from '../source.js';

/** UTF-16 takes two bytes for each character of a file at the limit, and two for its mark. */
export const MAX_FILE_BYTES = 2 * LIMITS.bytes + 2;

export type Decoded = { ok: true; source: PolicySource } | { ok: false; problem: Problem };

/** Reads UTF-8, or UTF-16 in either byte order, with or without a byte order mark. */
export function decodePolicyFile(file: string, bytes: Uint8Array): Decoded {
  const tooLarge: Decoded = { ok: false, problem: fileError(file, 'too-large', TOO_LARGE) };
  if (bytes.length > MAX_FILE_BYTES) return tooLarge;
  const decoder = decoderFor(bytes, { fatal: true });
  try {
    const text = decoder.decode(bytes);
    return Buffer.byteLength(text) > LIMITS.bytes ? tooLarge : { ok: true, source: { file, text } };
  } catch {
    const [readable = ''] = decoderFor(bytes).decode(bytes).split('\ufffd', 1);
    const message = `The file is not valid ${decoder.encoding.toUpperCase()}: it is cut short, binary, or in a legacy encoding such as Windows-1252.`;
    const problem = fileError(file, 'encoding', message, 'Save it as UTF-8.');
    return { ok: false, problem: { ...problem, line: readable.split('\n').length } };
  }
}
