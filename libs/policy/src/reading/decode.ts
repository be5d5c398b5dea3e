import { TextDecoder } from 'node:util';
import type { Problem } from '@lockstep/model';
import { fileError, LIMITS, TOO_LARGE, type PolicySource } from '../source.js';

/** UTF-16 takes two bytes for each character of a file at the limit, and two for its mark. */
export const MAX_FILE_BYTES = 2 * LIMITS.bytes + 2;

export type Decoded = { ok: true; source: PolicySource } | { ok: false; problem: Problem };

/** Reads UTF-8, or UTF-16 in either byte order, with or without a byte order mark. */
export function decodePolicyFile(file: string, bytes: Uint8Array): Decoded {
  const tooLarge: Decoded = { ok: false, problem: fileError(file, 'too-large', TOO_LARGE) };
  if (bytes.length > MAX_FILE_BYTES) return tooLarge;
  const encoding = encodingOf(bytes);
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return Buffer.byteLength(text) > LIMITS.bytes ? tooLarge : { ok: true, source: { file, text } };
  } catch {
    const [readable = ''] = new TextDecoder(encoding).decode(bytes).split('\ufffd', 1);
    const message = `The file is not valid ${encoding.toUpperCase()}: it is cut short, binary, or in a legacy encoding such as Windows-1252.`;
    const problem = fileError(file, 'encoding', message, 'Save it as UTF-8.');
    return { ok: false, problem: { ...problem, line: readable.split('\n').length } };
  }
}

/** A policy starts with an ASCII character, so a zero byte beside it gives UTF-16 away. */
export function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}
