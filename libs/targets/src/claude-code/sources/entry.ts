import type { Json } from '@lockstep/model';
import type { OutsideRoute, Setting } from '@lockstep/settings';
import type { Meaning } from './meaning.js';
import type { Origin } from './source.js';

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
  mistyped?: true;
}

export function isListed(entry: Entry): boolean {
  return entry.setting?.kind === 'list' || entry.setting?.kind === 'map';
}

/** Whether the entry lets more through than leaving it out, or setting its opposite, would. */
export function loosens({ setting, route, meaning, value }: Entry): boolean {
  if (meaning) return meaning.list.startsWith('allow');
  if (route) {
    if (typeof value === 'string') return value !== '' && !route.harmless?.test(value);
    return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value);
  }
  if (setting?.key === 'permissions.defaultMode') return value === 'bypassPermissions';
  if (!setting?.key.startsWith('sandbox.') || setting.key === 'sandbox.network.covers') return false;
  if (setting.kind === 'boolean') return JSON.stringify(value) === setting.widens;
  return setting.widens === 'adding' || (setting.widens === 'changing' && value !== setting.default);
}
