// From a parsed tree to plain JSON, within the limits on size and depth.
import type { Json, KeyPath } from '@lockstep/model';
import { LIMITS } from '../source.js';
import {
  ODD_SPACE,
  oddSpace,
  tooDeep,
  tooManyValues,
  type Fault,
  type ScalarNode,
  type TreeNode,
} from './tree.js';
import { aliasBomb } from './yaml.js';

interface Size {
  bytes: number;
  values: number;
}

/** How many values the tree has with its aliases expanded. It expands none, so refusing a bomb costs nothing. */
export function countValues(root: TreeNode): number {
  const known = new Map<TreeNode, Size>();
  const sizeOf = (node: TreeNode, level: number): Size => {
    if (node.kind === 'scalar')
      return { bytes: 1 + (typeof node.value === 'string' ? node.value.length : 0), values: 1 };
    const measured = known.get(node);
    if (measured) return measured;
    if (level >= LIMITS.levels) throw tooDeep(node.offset);
    const size = { bytes: 1, values: 1 };
    const add = (child: TreeNode, keyBytes: number): void => {
      const { bytes, values } = sizeOf(child, level + 1);
      size.bytes += keyBytes + bytes;
      size.values += values;
      if (size.bytes > LIMITS.bytes) throw aliasBomb(child.offset);
    };
    if (node.kind === 'list') for (const item of node.items) add(item, 0);
    else for (const [key, entry] of node.entries) add(entry.node, key.length + 1);
    if (size.values > 1) known.set(node, size);
    return size;
  };
  const { values } = sizeOf(root, 0);
  if (values > LIMITS.values) throw tooManyValues();
  return values;
}

/** What belongs at a path, where that decides how an unquoted scalar is read. */
export type Expectation = (path: KeyPath) => 'text' | 'boolean' | undefined;

/** PostgreSQL stores neither, and canonical JSON has no form for a lone surrogate. */
export const UNSTORABLE = /[\0\p{Cs}]/u;

export function unstorable(offset: number): Fault {
  const message = 'There is a NUL character or half of a surrogate pair here.';
  return { code: 'encoding', offset, message, fix: 'Remove it, and save the file as UTF-8.' };
}

/** The tree as plain JSON with sorted keys. Aliases are expanded here, so `countValues` comes first. */
export function valueOf(root: TreeNode, expected: Expectation, faults: Fault[]): Json {
  const walk = (node: TreeNode, at: KeyPath): Json => {
    if (node.kind === 'scalar') return scalarValue(node, at, expected, faults);
    if (at.length >= LIMITS.levels) throw tooDeep(node.offset);
    if (node.kind === 'list') return node.items.map((item, index) => walk(item, [...at, index]));
    const sorted = [...node.entries].sort(([a], [b]) => (a < b ? -1 : 1));
    return Object.fromEntries(
      sorted.flatMap(([key, entry]) => {
        const fault = keyFault(key, entry.offset);
        if (fault) faults.push({ ...fault, at });
        return fault ? [] : [[key, walk(entry.node, [...at, key])]];
      }),
    );
  };
  return walk(root, []);
}

function keyFault(key: string, offset: number): Fault | null {
  if (UNSTORABLE.test(key)) return unstorable(offset);
  if (ODD_SPACE.test(key.charAt(0) + key.slice(-1))) return oddSpace(offset);
  if (key !== '__proto__') return null;
  return {
    code: 'forbidden-key',
    offset,
    message: 'The key "__proto__" is not allowed anywhere in a policy.',
  };
}

function scalarValue(node: ScalarNode, at: KeyPath, expected: Expectation, faults: Fault[]): Json {
  const { value, spelling, offset } = node;
  if (typeof value === 'string' && UNSTORABLE.test(value)) faults.push({ ...unstorable(offset), at });
  if (spelling === undefined) return value;
  if (typeof value === 'string') {
    // The booleans of YAML 1.1, which many tools still write.
    if (!/^(yes|no|on|off)$/i.test(value) || expected(at) !== 'boolean') return value;
    return /^(yes|on)$/i.test(value);
  }
  // A lone ~ is YAML's null, and in a list of paths the home folder.
  if ((value !== null || spelling === '~') && expected(at) === 'text') return spelling;
  if (typeof value !== 'number') return value;
  if (Number.isNaN(value) || Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    const message = 'JSON cannot hold this number exactly.';
    faults.push({ code: 'bad-number', offset, at, message, fix: 'If it is text, put it in quotes.' });
  }
  return value === 0 ? 0 : value;
}
