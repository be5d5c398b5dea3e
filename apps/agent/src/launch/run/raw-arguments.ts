import { readFileSync } from 'node:fs';
import type { Word } from '@lockstep/runtime';

/** The last of this process's arguments, as given. Node replaces bytes that are not UTF-8; Linux still has them. */
export function rawArguments(decoded: readonly string[]): readonly Word[] {
  if (process.platform !== 'linux' || !decoded.some((word) => word.includes('\ufffd'))) return decoded;
  const all = readFileSync('/proc/self/cmdline', 'latin1').split('\0').slice(0, -1);
  const raw = all.slice(-decoded.length).map((word) => Buffer.from(word, 'latin1'));
  return decoded.map((word, index) => (raw[index]?.toString() === word ? raw[index] : word));
}
