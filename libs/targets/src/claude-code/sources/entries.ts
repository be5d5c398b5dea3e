import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { matchesWildcard, OUTSIDE_ROUTES, SETTINGS, type Setting } from '@lockstep/settings';
import type { Entry } from './entry.js';
import { REFUSALS, meaningsOf } from './meaning.js';
import { mendDeny, mendManaged } from './mend.js';
import type { ReadSource, SettingsSource } from './source.js';

/** Stands in an origin for a value that may be a secret. */
export const WITHHELD = '(withheld)';

const ROUTES = OUTSIDE_ROUTES.flatMap((route) => route.keys.map((key) => ({ path: key.split('.'), route })));
const [settingsIn, routesIn] = [byTopKey(SETTINGS), byTopKey(ROUTES)];
const flattened = new WeakMap<SettingsSource, Entry[]>();

/** Gives the rows of a table that start with one of a file's keys, in the table's order. Most files have few. */
export function byTopKey<Row extends { path: readonly string[] }>(
  rows: readonly Row[],
): (settings: JsonObject) => Row[] {
  const tops = rows.map(({ path: [top = ''] }) => top);
  return (settings) => {
    const keys = new Set(Object.keys(settings));
    return rows.filter((_, at) => keys.has(tops[at] as string));
  };
}

/** Everything in a source that bears on the sandbox. */
export function entriesOf(source: SettingsSource): Entry[] {
  if (source.state !== 'read') return [];
  const known = flattened.get(source);
  if (known) return known;
  const found = [...settingEntries(source), ...routeEntries(source)];
  const entries = source.scope === 'managed' ? mendManaged(source, found) : found;
  flattened.set(source, entries);
  return entries;
}

function settingEntries({ scope, file, settings }: ReadSource): Entry[] {
  return settingsIn(settings).flatMap((setting) => {
    const value = valueAt(settings, setting.path) ?? null;
    if (value === null || setting.key === 'env') return [];
    const entry = (item: Json): Entry => ({
      origin: { scope, file, key: setting.key, value: setting.secret ? WITHHELD : item },
      value: item,
      setting,
    });
    if (setting.kind === 'list') return listEntries(setting, value, entry);
    return [setting.schema.safeParse(value).success ? entry(value) : mistyped(setting, entry(value))];
  });
}

function routeEntries({ scope, file, settings }: ReadSource): Entry[] {
  return routesIn(settings).flatMap(({ path, route }) => {
    const [group, name = ''] = [path.slice(0, -1), path.at(-1)];
    const parent = valueAt(settings, group);
    if (!isJsonObject(parent)) return [];
    const names = name.endsWith('*')
      ? Object.keys(parent).filter((key) => matchesWildcard(name, key))
      : [name];
    return names.flatMap((each) => {
      const value = parent[each] ?? null;
      const origin = { scope, file, key: [...group, each].join('.'), value: WITHHELD };
      return value === null ? [] : [{ origin, value, route }];
    });
  });
}

function listEntries(setting: Setting, value: Json, entry: (item: Json) => Entry): Entry[] {
  // These two count as a whole, since even an empty one restricts. No platform's name is checked.
  if (setting.key === 'sandbox.enabledPlatforms' && typeof value === 'string') return [entry(value)];
  if (setting.key === REFUSALS && !Array.isArray(value)) return listEntries(setting, [value], entry);
  if (!Array.isArray(value)) return [mistyped(setting, entry(value))];
  if (setting.key === 'sandbox.enabledPlatforms' || setting.key === 'allowedMcpServers')
    return [entry(value)];
  return value.flatMap((item): Entry[] => {
    const taken = setting.entry?.safeParse(item).success ? item : mendDeny(setting, item);
    if (taken === undefined) return [mistyped(setting, entry(item))];
    const [whole, meanings] = [entry(item), meaningsOf(setting, taken)];
    if (meanings === null) return [whole];
    return meanings.map((meaning) =>
      typeof meaning === 'string' ? { ...whole, fault: meaning } : { ...whole, meaning },
    );
  });
}

function mistyped(setting: Setting, entry: Entry): Entry {
  return { ...entry, mistyped: true, fault: `it has the wrong type: ${setting.key} takes ${setting.type}` };
}
