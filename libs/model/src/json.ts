import canonicalize from 'canonicalize';
import * as z from 'zod';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For values that came out of `JSON.parse`: it neither walks nor copies them, so depth costs nothing. */
export const jsonSchema = z.unknown().refine((value) => value !== undefined) as z.ZodType<Json>;
export const jsonObjectSchema = z.record(z.string(), jsonSchema);

/** The value at `path`, through own properties only. */
export function valueAt(root: Json | undefined, path: readonly string[]): Json | undefined {
  let value = root;
  for (const key of path) {
    if (!isJsonObject(value) || !Object.hasOwn(value, key)) return undefined;
    value = value[key];
  }
  return value;
}

/** The text at `path`, unless it is empty or of another type. */
export function textAt(root: Json | undefined, ...path: string[]): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Equal for equal values, whatever the order of their keys. */
export function jsonIdentity(value: Json | undefined): string {
  return (canonicalize as unknown as (input: Json) => string)(value ?? null);
}

/** The items of `list` that `other` lacks, each once. */
export function missingFrom(other: readonly Json[], list: readonly Json[]): Json[] {
  const seen = new Set(other.map(jsonIdentity));
  return list.filter((item) => seen.size < seen.add(jsonIdentity(item)).size);
}
