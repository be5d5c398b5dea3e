// Every deny is compared with every opening, so most pairs are ruled out by their text before a wildcard is matched.
import { containsPath, coversPath, fixedPart, type PathPattern } from '@lockstep/settings';

interface Outline {
  fixed: string;
  depth: number;
  /** Text between the wildcards, all of which a matching path holds. */
  literals: string[];
  /** The pattern cut to a depth; null where the cut holds `**`. */
  heads: Map<number, PathPattern | null>;
}

const outlines = new WeakMap<PathPattern, Outline>();

function outlineOf(pattern: PathPattern): Outline {
  let outline = outlines.get(pattern);
  if (!outline) {
    const fixed = fixedPart(pattern);
    const literals = pattern.path
      .slice(fixed.length)
      .split('/')
      .flatMap((name) => name.split(/\[[^\]]+\]|[*?[\]]/))
      .filter(Boolean);
    outline = { fixed, depth: pattern.path.split('/').length, literals, heads: new Map() };
    outlines.set(pattern, outline);
  }
  return outline;
}

/** `coversPath`, for patterns that are compared many times. */
export function covers(outer: PathPattern, inner: PathPattern): boolean {
  if (outer.path === inner.path) return coversPath(outer, inner);
  const [{ fixed, literals }, { fixed: path }] = [outlineOf(outer), outlineOf(inner)];
  return (
    literals.every((text) => path.includes(text)) && containsPath(fixed, path) && coversPath(outer, inner)
  );
}

/** The most specific path wins, so only an opening at or under the denied path carves into it. */
export function carves(opening: PathPattern, denied: PathPattern): boolean {
  if (covers(denied, opening)) return true;
  if (!opening.glob) return false;
  const [{ fixed, heads }, { fixed: folder, depth }] = [outlineOf(opening), outlineOf(denied)];
  if (!containsPath(fixed, folder)) return false;
  // As in ~/.config/*/cache under a denied ~/.config/tool.
  if (!heads.has(depth)) {
    const path = opening.path.split('/').slice(0, depth).join('/');
    heads.set(depth, path.includes('**') ? null : { path, glob: true });
  }
  const head = heads.get(depth);
  return head ? covers(head, denied) : false;
}
