import type { Json, KeyPath } from '@lockstep/model';
import { LIMITS } from '../source.js';
import { ODD_SPACE, oddSpace, tooDeep, type Fault, type ScalarNode, type TreeNode } from './tree.js';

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
