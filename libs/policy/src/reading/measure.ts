import { LIMITS } from '../source.js';
import { tooDeep, tooManyValues, type TreeNode } from './tree.js';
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
