// Reads the lists of a settings object. A value of the wrong type is passed over: the checks report it.
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { sandboxRuleOf, SETTINGS, type SandboxRule, type Setting } from '@lockstep/settings';
import type { KeyPath } from './remark.js';

/** One domain, path, command or rule. */
export interface Entry {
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

export function entriesOf(settings: JsonObject, ...keys: string[]): Entry[] {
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
export function ruleEntriesOf(settings: JsonObject, key: string, kind: SandboxRule['kind']): Entry[] {
  return entriesOf(settings, key).flatMap((entry) => {
    const rule = sandboxRuleOf(entry.text);
    return rule?.kind === kind ? [{ ...entry, text: rule.kind === 'domain' ? rule.domain : rule.path }] : [];
  });
}
