// macOS managed preferences: a bare property list, or a configuration profile.
import {
  dotted,
  isJsonObject,
  quoted,
  valueAt,
  type Json,
  type JsonObject,
  type KeyPath,
} from '@lockstep/model';
import { parse, parseBinary } from 'plist';
import { LIMITS } from '../source.js';
import { cannotImport, MAX_IMPORT_BYTES, textOf, type ImportFile, type AddNote } from './layer.js';

const DOMAIN = 'com.anthropic.claudecode';
const BOOKKEEPING = /^(Payload[A-Z]|_manualProfile$)/;

export function isBinaryPropertyList(bytes: Uint8Array): boolean {
  return Buffer.from(bytes.subarray(0, 6)).toString('latin1') === 'bplist';
}

export function readPropertyList(input: ImportFile, addNote: AddNote): JsonObject[] {
  const { file, bytes } = input;
  const text = isBinaryPropertyList(bytes) ? null : textOf(input).trim();
  let parsed: unknown;
  try {
    parsed = text === null ? parseBinary(bytes) : parse(text);
  } catch {
    // The library's message may quote a value.
    throw cannotImport(file, 'It is not a well-formed property list. `plutil -lint` shows where.');
  }
  const lost: KeyPath[] = [];
  const root = asJson(file, parsed, lost);
  if (!isJsonObject(root)) throw cannotImport(file, 'The property list does not hold a dictionary.');
  const isProfile = root.PayloadType === 'Configuration' || Array.isArray(root.PayloadContent);
  const found = (isProfile ? [root.PayloadContent ?? []].flat() : [root]).flatMap((payload) => {
    const settings = isJsonObject(payload) ? settingsIn(payload, isProfile) : [];
    const type = valueAt(payload, ['PayloadType']);
    if (settings.length === 0 && typeof type === 'string')
      addNote('', `The payload ${quoted(type)} is left out: it forces no setting of ${DOMAIN}.`);
    return settings;
  });
  if (found.length === 0) throw cannotImport(file, `It forces no setting of ${DOMAIN}, or is encrypted.`);
  if (found.length > 1)
    addNote('', `${found.length} payloads are joined in order. macOS does not promise which one wins.`);
  for (const path of lost)
    addNote(dotted(path), 'Left out: JSON has no dates, binary data or infinite numbers.');
  return found.map((settings) =>
    Object.fromEntries(Object.entries(settings).filter(([key]) => !BOOKKEEPING.test(key))),
  );
}

function settingsIn(payload: JsonObject, inProfile: boolean): JsonObject[] {
  const domain = valueAt(payload, ['PayloadContent', DOMAIN]) ?? payload[DOMAIN];
  if (domain === undefined) return !inProfile || payload.PayloadType === DOMAIN ? [payload] : [];
  return [valueAt(domain, ['Forced']) ?? []]
    .flat()
    .map((forced) => valueAt(forced, ['mcx_preference_settings']))
    .filter(isJsonObject);
}

/** A binary list may refer to one value many times, so the copy is bounded. */
function asJson(file: string, root: unknown, lost: KeyPath[]): Json {
  let room = MAX_IMPORT_BYTES;
  const copy = (value: unknown, path: KeyPath): Json => {
    room -= 32 + (typeof value === 'string' ? value.length : 0) + String(path.at(-1)).length;
    if (room < 0 || path.length > LIMITS.levels)
      throw cannotImport(file, 'It is too large, or nested too deeply.');
    if (Array.isArray(value))
      return value.map((item, index) => copy(item, [...path, index])).filter((item) => item !== null);
    if (
      value instanceof Date ||
      value instanceof Uint8Array ||
      (typeof value === 'number' && !Number.isFinite(value))
    ) {
      lost.push(path);
      return null;
    }
    if (!isJsonObject(value)) return value as Json;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item, [...path, key])]));
  };
  return copy(root, []);
}
