import { OUTSIDE_ROUTES, SETTINGS, isJsonObject, valueAt } from '@lockstep/settings';
import type { Json, OutsideRoute, Setting } from '@lockstep/settings';
import { meaningsOf, type Meaning } from './meaning.js';
import type { Origin, SettingsSource } from './source.js';

/** One value in one file: a scalar, or one entry of a list. */
export interface Entry {
  origin: Origin;
  /** The value as the client takes it, which differs from the origin's where it mends a wrong type. */
  value: Json;
  setting?: Setting;
  route?: OutsideRoute;
  meaning?: Meaning;
  /** Why the client makes nothing of it. */
  fault?: string;
}

/** Stands in an origin for a value that may be a secret. */
export const WITHHELD = '(withheld)';

/** In managed settings, a wrong type in one of these takes the strict value. */
const FAIL_CLOSED = new Set(['sandbox.enabled', 'sandbox.network.allowManagedDomainsOnly']);
const SECRET = new Set(['policyHelper', 'allowedMcpServers', 'sandbox.ripgrep']);

const ROUTES = new Map(OUTSIDE_ROUTES.flatMap((route) => route.keys.map((key) => [key, route] as const)));
const PLAIN_SETTINGS = SETTINGS.filter(({ key }) => key !== 'env' && !ROUTES.has(key));
const flattened = new WeakMap<SettingsSource, Entry[]>();

/** Everything in a source that bears on the sandbox. */
export function entriesOf(source: SettingsSource): Entry[] {
  const entries = flattened.get(source) ?? flatten(source);
  flattened.set(source, entries);
  return entries;
}

function flatten(source: SettingsSource): Entry[] {
  if (source.state !== 'read') return [];
  const { scope, file, settings } = source;
  const routes = [...ROUTES].flatMap(([key, route]): Entry[] => {
    const value = valueAt(settings, key.split('.')) ?? null;
    return value === null ? [] : [{ origin: { scope, file, key, value: WITHHELD }, value, route }];
  });
  const plain = PLAIN_SETTINGS.flatMap((setting) => {
    const value = valueAt(settings, setting.path) ?? null;
    if (value === null) return [];
    const entry = (item: Json): Entry => ({
      origin: { scope, file, key: setting.key, value: SECRET.has(setting.key) ? WITHHELD : item },
      value: item,
      setting,
    });
    return setting.kind === 'list'
      ? listEntries(setting, value, entry)
      : [scalarEntry(setting, entry(value))];
  });
  return [...plain, ...routes];
}

function scalarEntry(setting: Setting, entry: Entry): Entry {
  if (setting.schema.safeParse(entry.value).success) return entry;
  const mended = entry.origin.scope === 'managed' && FAIL_CLOSED.has(setting.key);
  return mended ? { ...entry, value: entry.value !== 'false' } : mistyped(setting, entry);
}

function listEntries(setting: Setting, value: Json, entry: (item: Json) => Entry): Entry[] {
  // These two count as a whole: even empty, they restrict.
  if (setting.key === 'sandbox.enabledPlatforms' || setting.key === 'allowedMcpServers')
    return [entry(value)];
  if (!Array.isArray(value)) return [mistyped(setting, entry(value))];
  return value.flatMap((item): Entry[] => {
    if (!setting.entry?.safeParse(item).success) return [mistyped(setting, entry(item))];
    const meanings = meaningsOf(setting, item);
    if (meanings === null) return [entry(item)];
    return meanings.map((meaning) =>
      typeof meaning === 'string' ? { ...entry(item), fault: meaning } : { ...entry(item), meaning },
    );
  });
}

function mistyped(setting: Setting, entry: Entry): Entry {
  return { ...entry, fault: `it has the wrong type: ${setting.key} takes ${setting.type}` };
}

export function isListed(entry: Entry): boolean {
  return entry.setting?.kind === 'list' || entry.setting?.kind === 'map';
}

/** Whether the entry lets more through than leaving it out, or setting its opposite, would. */
export function loosens({ setting, route, meaning, value }: Entry): boolean {
  if (meaning) return meaning.list.startsWith('allow');
  if (route) {
    const size = typeof value === 'string' || Array.isArray(value) ? value.length : Number(value !== false);
    return isJsonObject(value) ? Object.keys(value).length > 0 : size > 0;
  }
  if (setting?.key === 'permissions.defaultMode') return value === 'bypassPermissions';
  if (!setting?.key.startsWith('sandbox.') || setting.key === 'sandbox.network.covers') return false;
  if (setting.kind === 'boolean') return JSON.stringify(value) === setting.widens;
  return setting.widens === 'adding' || (setting.widens === 'changing' && value !== setting.default);
}
