import * as z from 'zod';
import { SCOPES, type Json, type LockName, type Platform, type Scope } from '@lockstep/model';

/** The change that lets more through. `changing`: any value may. `never`: it bears on no boundary. */
export type Widens = 'true' | 'false' | 'adding' | 'removing' | 'changing' | 'never';

/** One key of Claude Code's settings. Checks, findings and docs derive from these. */
export interface Setting {
  /** Dotted, from the top of the file. */
  key: string;
  path: readonly string[];
  /** Across files a `list` is joined, a `map` is joined by key, and anything else is replaced. */
  kind: 'boolean' | 'list' | 'map' | 'value';
  /** The type in words, to follow "expected". */
  type: string;
  schema: z.ZodType;
  /** A list's entry. */
  entry?: z.ZodType;
  /** Which pattern language a list's entries are written in. */
  holds?: 'domain' | 'readPath' | 'writePath' | 'command' | 'permissionRule';
  /** Where the client reads it at all. */
  scopes: readonly Scope[];
  widens: Widens;
  /** The lock that it asks for, or can defeat. */
  lock: LockName | null;
  /** The managed switch that leaves this key to managed settings alone. */
  lockedBy?: string;
  /** Left out: every platform that has a sandbox. */
  platforms?: readonly Platform[];
  default?: Json;
  /** The first client version that reads it, where known. */
  since?: string;
  description: string;
}

export const MANAGED_ONLY: readonly Scope[] = ['managed'];
/** Every scope but the two files that a repository can bring along. */
export const NOT_PROJECT: readonly Scope[] = ['managed', 'flag', 'user'];
export const MACOS: readonly Platform[] = ['macos'];
export const LINUX: readonly Platform[] = ['linux', 'wsl'];

type Shape = Pick<Setting, 'kind' | 'type' | 'schema' | 'entry' | 'holds'>;
type Traits = Partial<Pick<Setting, 'scopes' | 'lock' | 'lockedBy' | 'platforms' | 'default' | 'since'>>;

export function setting(
  key: string,
  shape: Shape,
  widens: Widens,
  description: string,
  traits: Traits = {},
): Setting {
  return { key, path: key.split('.'), ...shape, scopes: SCOPES, widens, lock: null, description, ...traits };
}

export function listOf(entry: z.ZodType, type: string, holds?: Setting['holds']): Shape {
  return { kind: 'list', type: `a list of ${type}`, schema: z.array(entry), entry, ...(holds && { holds }) };
}

export function valueOf(schema: z.ZodType, type: string): Shape {
  return { kind: 'value', type, schema };
}

export function oneOf(...words: [string, ...string[]]): Shape {
  return valueOf(z.enum(words), words.map((word) => `"${word}"`).join(' or '));
}

export function mapOf(value: z.ZodType, type: string): Shape {
  return { kind: 'map', type: `a map of ${type}`, schema: z.record(z.string(), value) };
}

export const BOOLEAN: Shape = { kind: 'boolean', type: 'true or false', schema: z.boolean() };
export const TEXT = valueOf(z.string(), 'text');
export const strings = z.array(z.string());
export const oneOrMore = z.union([z.string(), strings.min(1)]);
