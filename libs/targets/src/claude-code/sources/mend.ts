// What the client makes of wrong types in a managed file, which it repairs value by value.
import { isJsonObject, valueAt, type Json } from '@lockstep/model';
import { parsePermissionRule, SETTINGS, strictestValueOf, type Setting } from '@lockstep/settings';
import type { Entry } from './entry.js';
import { REFUSALS } from './meaning.js';
import type { ReadSource } from './source.js';

/** If one of a group's deny lists is faulty, the client also drops that file's allow lists in the group. */
const LISTS = [
  { group: 'sandbox.network', denies: ['deniedDomains'], allows: ['allowedDomains'] },
  {
    group: 'sandbox.filesystem',
    denies: ['denyRead', 'denyWrite', 'deny'],
    allows: ['allowRead', 'allowWrite', 'allow'],
  },
  { group: 'permissions', denies: ['deny', 'ask'], allows: ['allow', 'additionalDirectories'] },
];

export function mendManaged(source: ReadSource, found: readonly Entry[]): Entry[] {
  let entries = found.map(mendSwitch);
  for (const { group, denies, allows } of LISTS) {
    const isFaulty = (name: string): boolean =>
      group === 'permissions'
        ? holdsNoRule(valueAt(source.settings, [group, name]) ?? [])
        : found.some(({ mistyped, origin }) => mistyped && origin.key === `${group}.${name}`);
    const faulty = denies.find(isFaulty);
    if (!faulty) continue;
    const fault = `${group}.${faulty} in the same file is not valid`;
    const keys = allows.map((name) => `${group}.${name}`);
    entries = entries.map((entry) => (keys.includes(entry.origin.key) ? { ...entry, fault } : entry));
  }
  return [...entries, ...groupLocks(source)];
}

/** The client drops a bad permission rule alone. The list counts as faulty only if it has no good rule. */
function holdsNoRule(list: Json): boolean {
  const isBadFetch = (rule: string): boolean =>
    /^WebFetch\((?!domain:|\*?\))/.test(rule) || /^WebFetch\(.*:\/\//.test(rule);
  const isBad = (rule: Json): boolean =>
    typeof rule !== 'string' || !parsePermissionRule(rule) || isBadFetch(rule);
  return !Array.isArray(list) || (list.length > 0 && list.every(isBad));
}

/** What the client sets under a group, such as `sandbox.network`, that is not an object. */
function groupLocks({ scope, file, settings }: ReadSource): Entry[] {
  return SETTINGS.flatMap((setting) => {
    const { key, path, failsClosed } = setting;
    const value = failsClosed?.includes('group') ? strictestValueOf(setting) : undefined;
    if (value === undefined) return [];
    const groups = path.map((_, depth) => valueAt(settings, path.slice(0, depth)) ?? {});
    return groups.every(isJsonObject) ? [] : [{ origin: { scope, file, key, value }, value, setting }];
  });
}

function mendSwitch(entry: Entry): Entry {
  const { origin, setting, value } = entry;
  if (!entry.mistyped || !setting?.key.startsWith('sandbox.')) return entry;
  if (setting.kind === 'boolean' && (value === 'true' || value === 'false')) {
    return { origin, setting, value: value === 'true' };
  }
  const strict = setting.failsClosed?.includes('value') ? strictestValueOf(setting) : undefined;
  return strict === undefined ? entry : { origin, setting, value: strict };
}

/** In any scope, a faulty entry of the two `deny` lists denies all that it names. Undefined where it is dropped. */
export function mendDeny({ key }: Setting, item: Json): Json | undefined {
  const named = (field: string): Json[] | undefined => {
    const names = isJsonObject(item) ? [item[field] ?? null].flat() : [];
    return names.length > 0 && names.every((name) => typeof name === 'string') ? names : undefined;
  };
  if (key === REFUSALS) return { domain: named('domain') ?? '*' };
  const path = key === 'sandbox.filesystem.deny' ? named('path') : undefined;
  return path && { path };
}
