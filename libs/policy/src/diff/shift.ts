import type { Probe } from '@lockstep/targets';
import { isJsonObject, type Json, type PolicyChange } from '@lockstep/model';
import type { Setting } from '@lockstep/settings';
import type { Circumstances } from '../sample-device.js';

export type Direction = PolicyChange['direction'];

/** A probe that may show a change. With no platform, Linux and macOS are tried. */
export type Trial = Pick<Probe, 'kind' | 'target'> & Partial<Circumstances>;

/** A change that has no example yet. */
export interface Shift extends Pick<PolicyChange, 'key' | 'direction' | 'message' | 'entry'> {
  runsCode?: boolean;
  trials?: Trial[];
}

/** Equal for equal values, whatever the order of their keys. */
export function identity(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(identity).join()}]`;
  if (!isJsonObject(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${identity(value[key])}`).join()}}`;
}

/** Whether a list entry has a field that Lockstep does not know, and so may mean anything. */
export function isForeign({ entry }: Setting, item: Json): boolean {
  return isJsonObject(item) && identity(entry?.safeParse(item).data as Json | undefined) !== identity(item);
}

/** The items of `list` that `other` lacks, each once. */
export function missingFrom(other: readonly Json[], list: readonly Json[]): Json[] {
  const seen = new Set(other.map(identity));
  return list.filter((item) => seen.size < seen.add(identity(item)).size);
}
