// The columns of the table of keys, and the shorthand in which its rows are written.
import * as z from 'zod';
import {
  SCOPES,
  type Json,
  type JsonObject,
  type LockName,
  type Platform,
  type Scope,
} from '@lockstep/model';

/** The change that lets more through. `changing`: any value may. `never`: it bears on no boundary. */
export type Widens = 'true' | 'false' | 'adding' | 'removing' | 'changing' | 'never';

/** A value that hardening gives a key, unless the author wrote one. */
export interface Pin {
  /** Its place among a revision's additions, which the digest covers. A new pin takes the next number. */
  order: number;
  /** Signed into revisions: never rename one. */
  rule: string;
  value: Json;
  /** The switch that calls for it, or `strict` for that level. */
  cause: string;
  /** What stays possible without it, to follow "Otherwise". */
  otherwise: string;
  /** Any managed value does the job, so the author's own needs no warning. */
  anyValue?: boolean;
  /** Gives the value, where that depends on the policy. */
  valueFor?: (settings: JsonObject) => Json;
  /** Another spelling of the key, which the author may have used. */
  alias?: string;
}

/** The columns that any key can have, whether or not the evaluator models it. */
export interface KeyFacts {
  /** Dotted, from the top of the file. */
  key: string;
  /** Its values from the strictest to the loosest. `undefined` is unset, which lets users choose. */
  scale?: readonly (Json | undefined)[];
  pin?: Pin;
  /** It names or governs code that devices run outside the sandbox, so a diff does not show its value. */
  runsCode?: true;
  /** It changes only how the client looks. */
  cosmetic?: true;
}

/** A key of Claude Code's settings that the evaluator models. Checks, diffs, hardening and findings derive from these. */
export interface Setting extends KeyFacts {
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
  /**
   * Until managed settings close it, by its own strictest value or `lockedBy`, these locks are at best `observed`.
   * Nothing closes a list that has no `lockedBy`.
   */
  opensRoute?: readonly LockName[];
  /**
   * Which managed sources the client takes it from. `any`: the highest that sets it, shadowed or not. `strictest`: the
   * same, but its strictest value wins. `top`: only the highest source, even when they merge. Left out: those in force.
   * In a merge every restriction takes its strictest value, and a loose one only from the highest source.
   */
  takenFrom?: 'any' | 'strictest' | 'top';
  /** Loosening it opens a route or chooses a program, and does not by itself break `lock`. */
  harmlessAlone?: true;
  /** Besides hosts and paths, only keys marked so can be loosened by users under `lockstep-agent run`. */
  usersMayLoosenInRun?: true;
  /** Its value may hold a secret, so an explanation withholds it. */
  secret?: true;
  /**
   * When the client was seen to use its strictest value in a managed file: where its own `value` has a wrong type,
   * or where a `group` above it is not an object. Otherwise the client drops it.
   */
  failsClosed?: readonly ('value' | 'group')[];
  /**
   * What a wrong type does below managed settings. `skips-file`: the client was seen to skip the whole file.
   * `own-rules`: `schema` does not decide. Left out: the client may skip the file.
   */
  wrongType?: 'skips-file' | 'own-rules';
}

export function strictestValueOf({ scale }: KeyFacts): Json | undefined {
  return scale?.[0];
}

export const SANDBOX = 'sandbox.enabled';
export const DOMAIN_LOCK = 'sandbox.network.allowManagedDomainsOnly';
export const READ_LOCK = 'sandbox.filesystem.allowManagedReadPathsOnly';

export const BLOCK_WRITES = 'permissions.blockWritesOutsideWorkingDirectories';
/** An `ask` rule holds in bypass mode too and, unlike a deny, does not bind commands. */
export const ASK_FOR_GIT = 'Edit(//**/.git)';

/** The switch by which a policy asks for each lock. */
export const LOCK_SWITCHES: Record<LockName, string> = {
  sandbox: SANDBOX,
  domains: DOMAIN_LOCK,
  readPaths: READ_LOCK,
  failIfUnavailable: 'sandbox.failIfUnavailable',
};

/** What gets out of the sandbox gets round both lists too. */
export const CONFINING: LockName[] = ['sandbox', 'domains', 'readPaths'];

export const MANAGED_ONLY: readonly Scope[] = ['managed'];
/** Every scope but the two files that a repository can bring along. */
export const NOT_PROJECT: readonly Scope[] = ['managed', 'flag', 'user'];
export const MACOS: readonly Platform[] = ['macos'];
export const LINUX: readonly Platform[] = ['linux', 'wsl'];

type Shape = Pick<Setting, 'kind' | 'type' | 'schema' | 'entry' | 'holds'>;
type Traits = Partial<Omit<Setting, keyof Shape | 'key' | 'path' | 'widens' | 'description'>>;

export function setting(
  key: string,
  shape: Shape,
  widens: Widens,
  description: string,
  traits: Traits = {},
): Setting {
  const loose = widens === 'true';
  const scale = loose || widens === 'false' ? [!loose, undefined, loose] : undefined;
  return {
    key,
    path: key.split('.'),
    ...shape,
    scopes: SCOPES,
    widens,
    lock: null,
    description,
    scale,
    ...traits,
  };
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
