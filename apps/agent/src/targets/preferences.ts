// The preferences that an MDM profile delivers on macOS, as a settings source.
import { isJsonObject, type JsonObject } from '@lockstep/model';
import type { SettingsSource } from '@lockstep/targets';
import { parse, parseBinary } from 'plist';
import type { Files } from '../host/files.js';

export function preferences(files: Files, file: string): SettingsSource {
  const source = { scope: 'managed', kind: 'os-policy', file } as const;
  const found = files.read(file, 16);
  if (found.state === 'absent') return { ...source, ...found };
  if (found.state === 'unreadable') return { ...source, ...found, state: 'unscanned' };
  const settings = dictionaryIn(found.bytes);
  if (settings) return { ...source, state: 'read', settings };
  const reason = 'it is not a property list that holds a dictionary';
  return {
    ...source,
    state: 'unscanned',
    reason,
    fix: 'Correct the profile that delivers it, and send it again.',
  };
}

/** What an XML or binary property list holds, if that is a dictionary. */
export function dictionaryIn(bytes: Buffer): JsonObject | null {
  try {
    const plist = bytes.subarray(0, 6).toString() === 'bplist' ? parseBinary(bytes) : parse(bytes.toString());
    const values: unknown = JSON.parse(JSON.stringify(plist));
    return isJsonObject(values) ? values : null;
  } catch {
    // The parser's message may quote the file.
    return null;
  }
}
