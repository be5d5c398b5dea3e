// Reads a policy's text for the form. What it means is for the server to say.
import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import { parse, type ParseError } from 'jsonc-parser';
import { parseDocument } from 'yaml';

/** A number stands for an item of a list. */
export type KeyPath = readonly (string | number)[];

/** As on the server: a text that opens like JSON is JSON, unless its name says YAML and JSON cannot read it. */
export function isJson({ file, text }: { file: string; text: string }): boolean {
  if (/\.jsonc?$/i.test(file)) return true;
  if (!/^\s*(\{|\/[/*])/.test(text)) return false;
  const errors: ParseError[] = [];
  parse(text, errors, { allowTrailingComma: true });
  return errors.length === 0 || !/\.ya?ml$/i.test(file);
}

/** Null unless the text is a well-formed mapping. */
export function readPolicyText({ file, text }: { file: string; text: string }): JsonObject | null {
  try {
    const errors: ParseError[] = [];
    const yaml = isJson({ file, text }) ? null : parseDocument(text, { merge: true });
    const value = (yaml ? yaml.toJS() : parse(text, errors, { allowTrailingComma: true })) as Json;
    return (yaml?.errors ?? errors).length === 0 && isJsonObject(value) ? value : null;
  } catch {
    // An alias with no anchor, or too many of them.
    return null;
  }
}

/** A file with no `settings` key is a bare managed-settings.json. */
export const isBare = (policy: JsonObject): boolean => !Object.hasOwn(policy, 'settings');

export function valueAt(root: Json | undefined, path: KeyPath): Json | undefined {
  return path.reduce((value: Json | undefined, key) => {
    if (typeof key === 'number') return Array.isArray(value) ? value[key] : undefined;
    return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }, root);
}

export const textOf = (value: Json | undefined): string =>
  typeof value === 'string' ? value : value === undefined || value === null ? '' : JSON.stringify(value);

/** As the server reads a switch. */
export const isOn = (value: Json | undefined): boolean => /^(true|yes|on)$/i.test(textOf(value));

export const textsOf = (value: Json | undefined): string[] => (Array.isArray(value) ? value.map(textOf) : []);

/** The editor holds every line break as a line feed. */
export const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, '\n');
