// What the YAML and JSON readers both produce: values that remember where and how they were written.
import { LockstepError, quoted, type KeyPath } from '@lockstep/model';
import { LIMITS } from '../source.js';

export interface ScalarNode {
  kind: 'scalar';
  offset: number;
  value: string | number | boolean | null;
  /** As typed, for a scalar without quotes. */
  spelling?: string;
}
export interface ListNode {
  kind: 'list';
  offset: number;
  items: TreeNode[];
}
export interface MapNode {
  kind: 'map';
  offset: number;
  /** An entry's offset is its key's. */
  entries: Map<string, { offset: number; node: TreeNode }>;
}
export type TreeNode = ScalarNode | ListNode | MapNode;

/** Why a text cannot be read. It never quotes a value, since any of them may be a secret. */
export interface Fault {
  code: string;
  offset: number;
  message: string;
  fix?: string;
  at?: KeyPath;
}

export interface Parsed {
  /** Null for a text with no value in it. */
  root: TreeNode | null;
  faults: Fault[];
}

/** Stops a reader at a fault that it cannot read past. */
export class FatalFault extends LockstepError {
  constructor(readonly fault: Fault) {
    super('invalid-policy', fault.message);
  }
}

export function tooDeep(offset: number): FatalFault {
  const message = `The policy is nested more than ${LIMITS.levels} levels deep.`;
  return new FatalFault({ code: 'too-deep', offset, message });
}

export function tooManyValues(): FatalFault {
  const message = `The policy holds more than ${LIMITS.values.toLocaleString('en-US')} values.`;
  return new FatalFault({ code: 'too-large', offset: 0, message });
}

export function duplicateKey(key: string, offset: number, parent: KeyPath): Fault {
  return {
    code: 'duplicate-key',
    offset,
    at: [...parent, key],
    message: `Duplicate key ${quoted(key)}: one of its values would be lost.`,
    fix: 'Join the two, or remove one.',
  };
}

export const CURLY_QUOTE = /^[‘’‚“”„«»]/;
export const ODD_SPACE = /[\u00a0\u2000-\u200f\u202f\u2060\u3000\ufeff]/;

export function curlyQuotes(offset: number): Fault {
  const message = 'These are curly quotes, as a word processor types them; they do not quote anything.';
  return { code: 'curly-quotes', offset, message, fix: 'Use straight quotes (").' };
}

export function oddSpace(offset: number): Fault {
  const message = 'There is a no-break or invisible space here, as text pasted from a web page often has.';
  return { code: 'invisible-character', offset, message, fix: 'Retype it with ordinary spaces.' };
}

/** Where `path` was written, or else the nearest thing above it that was. */
export function offsetOf(root: TreeNode, path: KeyPath): number {
  let node = root;
  let offset = 0;
  for (const step of path) {
    const item = node.kind === 'list' && typeof step === 'number' ? node.items[step] : undefined;
    const next = node.kind === 'map' ? node.entries.get(String(step)) : item && { ...item, node: item };
    if (!next) break;
    ({ node, offset } = next);
  }
  return offset;
}
