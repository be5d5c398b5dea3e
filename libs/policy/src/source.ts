// A policy file's text, and the limits on its size.
import type { Problem } from '@lockstep/model';

/** A policy file's text. */
export interface PolicySource {
  /** For messages, and for the name of a policy that has no other. */
  file: string;
  text: string;
  /** Names a bare settings file, or a policy with no `name` key. */
  name?: string;
}

/** An error in a file as a whole. */
export function fileError(file: string, code: string, message: string, fix?: string): Problem {
  return { severity: 'error', code, file, line: 1, path: '', message, ...(fix !== undefined && { fix }) };
}

/** Each is checked before the work that it bounds. */
export const LIMITS = {
  /** One file as UTF-8, with its aliases expanded or not. */
  bytes: 1024 * 1024,
  /** A policy joined and hardened, so that it fits a signed revision. */
  contentBytes: 4 * 1024 * 1024,
  /** In one file, with its aliases expanded. Each takes up to 300 bytes of memory. */
  values: 100_000,
  /** In all the files that are given together. */
  valuesTogether: 250_000,
  domains: 10_000,
  paths: 1_000,
  /** In one group of settings, where each unknown one is compared with every known one. */
  keys: 1_000,
  /** Matching a wildcard costs the product of two paths' depths. */
  pathSegments: 64,
  /** Words, spaces and marks, which cost far more in YAML than in JSON. 10,000 domains are about 60,000. */
  yamlTokens: 250_000,
  /** Of nesting in a file, and of `extends`. */
  levels: 32,
  /** Reported for one file; the rest are counted. */
  problems: 200,
} as const;

export const TOO_LARGE = 'The policy is larger than 1 MiB.';
