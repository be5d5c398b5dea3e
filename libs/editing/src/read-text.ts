// Reads a policy's text as plain values, in a browser too. What it means is for `libs/policy` to say.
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

export function valueAt(root: Json | undefined, path: KeyPath): Json | undefined {
  return path.reduce((value: Json | undefined, key) => {
    if (typeof key === 'number') return Array.isArray(value) ? value[key] : undefined;
    return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }, root);
}
