import { containsPath, coversPath, fixedPart, type PathPattern } from '@lockstep/settings';

/** Each opening cut to a depth, or null where the cut holds `**`. Every deny is compared with every opening. */
const heads = new WeakMap<PathPattern, Map<number, PathPattern | null>>();

function headOf(opening: PathPattern, depth: number): PathPattern | null {
  const known = heads.get(opening) ?? new Map<number, PathPattern | null>();
  heads.set(opening, known);
  if (!known.has(depth)) {
    const path = opening.path.split('/').slice(0, depth).join('/');
    known.set(depth, path.includes('**') ? null : { path, glob: true });
  }
  return known.get(depth) ?? null;
}

/** The most specific path wins, so only an opening at or under the denied path carves into it. */
export function carves(opening: PathPattern, denied: PathPattern): boolean {
  if (coversPath(denied, opening)) return true;
  if (!opening.glob || !containsPath(fixedPart(opening), fixedPart(denied))) return false;
  // As in ~/.config/*/cache under a denied ~/.config/tool.
  const head = headOf(opening, denied.path.split('/').length);
  return head !== null && coversPath(head, denied);
}
