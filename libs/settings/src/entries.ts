// Reads the lists of a settings object. A value of the wrong type is passed over: the checks report it.
import { isJsonObject, valueAt, type Json, type JsonObject, type KeyPath } from '@lockstep/model';
import { sandboxRuleOf, type SandboxRule } from './patterns/permission-rule.js';
import { SETTINGS } from './table/index.js';
import { type Setting } from './table/setting.js';

/** One domain, path, command or rule. */
export interface ListEntry {
  /** The list's dotted key. */
  key: string;
  /** Down to the list item. */
  at: KeyPath;
  /** The list item as written. An object may name several paths or domains. */
  item: Json;
  text: string;
}

export function settingAt(settings: JsonObject, key: string): Json | undefined {
  return valueAt(settings, key.split('.'));
}

export function isOn(settings: JsonObject, key: string): boolean {
  return settingAt(settings, key) === true;
}

export function entriesIn(settings: JsonObject, ...keys: string[]): ListEntry[] {
  return keys.flatMap((key) => {
    const list = settingAt(settings, key);
    if (!Array.isArray(list)) return [];
    const path = key.split('.');
    return list.flatMap((item, index) => {
      const named = isJsonObject(item) ? (key.includes('.network.') ? item.domain : item.path) : item;
      const texts = (Array.isArray(named) ? named : [named]).filter((text) => typeof text === 'string');
      return texts.map((text) => ({ key, at: [...path, index], item, text }));
    });
  });
}

export function keysHolding(...kinds: Setting['holds'][]): string[] {
  return SETTINGS.filter(({ holds }) => kinds.includes(holds)).map(({ key }) => key);
}

/** The permission rules under `key` that the sandbox sees as `kind`; `text` is the rule's path or domain. */
export function ruleEntriesIn(settings: JsonObject, key: string, kind: SandboxRule['kind']): ListEntry[] {
  return entriesIn(settings, key).flatMap((entry) => {
    const rule = sandboxRuleOf(entry.text);
    return rule?.kind === kind ? [{ ...entry, text: rule.kind === 'domain' ? rule.domain : rule.path }] : [];
  });
}
