// Several managed files as the one that the client makes of them.
import { isJsonObject, valueAt, type Json, type JsonObject, type KeyPath } from '@lockstep/model';
import { SANDBOX_GROUPS } from '@lockstep/settings';
import { policySource, sourceEntries } from '@lockstep/targets';
import { joinSettings } from '../inherit.js';
import type { ImportNote, Layer } from './layer.js';

const PLATFORMS = ['sandbox', 'enabledPlatforms'];
const GROUPS = [...SANDBOX_GROUPS, 'permissions', 'env'];

export function mergeLayers(layers: readonly Layer[], notes: ImportNote[]): JsonObject {
  const mended = layers.map((layer) => asClientTakes(layer, notes));
  const merged = mended.reduce<JsonObject>((all, next) => joinSettings(all, next, []), {});
  // Unlike a child policy's, a drop-in's platforms are joined.
  const platforms = mended
    .map((settings) => valueAt(settings, PLATFORMS))
    .filter((list) => list !== undefined);
  if (platforms.length > 0) put(merged, PLATFORMS, [...new Set(platforms.flat())]);
  return merged;
}

/** A copy without `null`, which unsets nothing, and without the values at the paths that `drops` picks. */
export function without(settings: JsonObject, drops: (path: KeyPath, value: Json) => boolean): JsonObject {
  const kept = (value: Json, path: KeyPath): Json[] => {
    if ((value === null && GROUPS.concat('').includes(path.slice(0, -1).join('.'))) || drops(path, value))
      return [];
    if (Array.isArray(value)) return [value.flatMap((item, index) => kept(item, [...path, index]))];
    return [isJsonObject(value) ? group(value, path) : value];
  };
  const group = (value: JsonObject, path: KeyPath): JsonObject =>
    Object.fromEntries(
      Object.entries(value).flatMap(([key, item]) => kept(item, [...path, key]).map((copy) => [key, copy])),
    );
  return group(settings, []);
}

function asClientTakes({ file, settings }: Layer, notes: ImportNote[]): JsonObject {
  const entries = sourceEntries(policySource(settings, file));
  const faults = new Map<string, Map<Json, string>>();
  for (const { setting, origin, value, fault, mistyped, meaning } of entries) {
    // A permission rule that the sandbox ignores may still apply to a tool or a request, so it stays.
    const hasNoEffect = mistyped === true || meaning !== undefined || origin.key.endsWith('Domains');
    if (setting && fault !== undefined && hasNoEffect)
      faults.set(origin.key, (faults.get(origin.key) ?? new Map<Json, string>()).set(value, fault));
  }
  const result = without(settings, (path, value) => {
    const key = (typeof path.at(-1) === 'number' ? path.slice(0, -1) : path).join('.');
    const misshapen = GROUPS.includes(key) && !isJsonObject(value);
    const fault = misshapen ? 'it is not an object' : faults.get(key)?.get(value);
    const what =
      typeof value === 'string' && key.startsWith('sandbox.') ? `${JSON.stringify(value)} is left` : 'Left';
    if (fault) notes.push({ file, key, message: `${what} out, as the client leaves it out: ${fault}.` });
    return fault !== undefined;
  });
  for (const { setting, value, fault } of entries) {
    if (setting?.kind !== 'boolean' || fault !== undefined || valueAt(result, setting.path) === value)
      continue;
    put(result, setting.path, value);
    notes.push({
      file,
      key: setting.key,
      message: `Written as ${JSON.stringify(value)}, which is what the client makes of the wrong type.`,
    });
  }
  return result;
}

function put(group: JsonObject, [key = '', ...rest]: readonly string[], value: Json): void {
  if (rest.length === 0) return void (group[key] = value);
  const inner = group[key];
  put((group[key] = isJsonObject(inner) ? inner : {}), rest, value);
}
