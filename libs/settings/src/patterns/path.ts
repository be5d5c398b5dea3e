import { posix } from 'node:path';
import type { Platform, Scope } from '@lockstep/model';
import { matchesSequence } from './wildcard.js';

/** An absolute path with no trailing slash. It covers what it names and everything under that. */
export interface PathPattern {
  path: string;
  /** Whether `*`, `**`, `?` and `[...]` in `path` are wildcards. */
  glob: boolean;
}

export interface Anchors {
  home: string;
  project: string;
  /** What a relative entry of this file is relative to: see `anchorsFor`. */
  base: string;
}

/** User and flag settings are relative to their own folder; all others to the project. */
export function anchorsFor(scope: Scope, file: string, place: { home: string; project: string }): Anchors {
  const base = scope === 'user' || scope === 'flag' ? posix.dirname(file) : place.project;
  return { home: place.home, project: place.project, base };
}

export function hasGlob(text: string): boolean {
  return /[*?[\]]/.test(text);
}

/** An entry of a sandbox list: `/x` and `//x` are absolute, `~/x` is home, and no variable is expanded. */
export function anchorPath(entry: string, { home, base }: Pick<Anchors, 'home' | 'base'>): PathPattern {
  const text = entry.endsWith('/**') ? entry.slice(0, -2) : entry;
  const fromHome = text === '~' || text.startsWith('~/');
  const path = fromHome ? posix.resolve('/', home, `.${text.slice(1)}`) : posix.resolve('/', base, text);
  return { path, glob: hasGlob(text) };
}

/** The path of a `Read()` or `Edit()` rule: only `//x` is absolute, and `/x` starts at the file's base. */
export function anchorRulePath(entry: string, { home, project, base }: Anchors): PathPattern {
  if (entry.startsWith('/') && !entry.startsWith('//')) return anchorPath(`.${entry}`, { home, base });
  return anchorPath(entry, { home, base: project });
}

/** The deepest folder that holds everything the pattern can match. */
export function fixedPart({ path, glob }: PathPattern): string {
  const first = glob ? path.search(/[*?[\]]/) : -1;
  return first < 0 ? path : path.slice(0, path.lastIndexOf('/', first)) || '/';
}

/** On Linux a write list takes no wildcard, and a read list takes one only below a first folder. */
export function takesEffect(pattern: PathPattern, access: 'read' | 'write', platform: Platform): boolean {
  if (!pattern.glob || platform === 'macos') return true;
  return access === 'read' && fixedPart(pattern) !== '/';
}

/** Whether `path` is `folder` or lies under it, by whole segments. Both are absolute and normal. */
export function containsPath(folder: string, path: string): boolean {
  return folder === '/' || (path.startsWith(folder) && (path[folder.length] ?? '/') === '/');
}

/** The deepest of `path` and its parents that the pattern names; null when it does not cover `path`. */
export function matchPath(pattern: PathPattern, path: string): string | null {
  if (!pattern.glob) return containsPath(pattern.path, path) ? pattern.path : null;
  const { fixed, literals } = outlineOf(pattern);
  if (!containsPath(fixed, path) || !literals.every((text) => path.includes(text))) return null;
  const names = path.split('/');
  // named[n]: the pattern's segments so far match the first n of the path's.
  let named = [true, ...names.map(() => false)];
  for (const part of pattern.path.split('/')) {
    const [before, first] = [named, named.indexOf(true)];
    if (first < 0) return null;
    named = before.map((_, n) =>
      part === '**' ? n >= first : before[n - 1] === true && matchesSegment(part, names[n - 1] ?? ''),
    );
  }
  const depth = named.lastIndexOf(true);
  return depth < 0 ? null : names.slice(0, depth).join('/') || '/';
}

/** Whether `outer` surely covers everything that `inner` does. Between two globs it may miss a yes. */
export function coversPath(outer: PathPattern, inner: PathPattern): boolean {
  if (outer.glob === inner.glob && outer.path === inner.path) return true;
  return matchPath(outer, fixedPart(inner)) !== null;
}

interface Outline {
  fixed: string;
  /** The text between wildcards, all of which a matching path holds. */
  literals: string[];
}

const outlines = new WeakMap<PathPattern, Outline>();

/** A glob is tried on many paths, and this rules most of them out by their text. */
function outlineOf(pattern: PathPattern): Outline {
  let outline = outlines.get(pattern);
  if (!outline) {
    const fixed = fixedPart(pattern);
    const names = pattern.path.slice(fixed.length).split('/');
    outline = { fixed, literals: names.flatMap((name) => name.split(/\[[^\]]+\]|[*?[\]]/)).filter(Boolean) };
    outlines.set(pattern, outline);
  }
  return outline;
}

function matchesSegment(pattern: string, name: string): boolean {
  const tokens = pattern.match(/\[[^\]]{1,64}\]|[^]/gu) ?? [];
  return matchesSequence(tokens, Array.from(name), (token) => token === '*', matchesCharacter);
}

function matchesCharacter(token: string, character: string): boolean {
  if (token.length < 3) return token === '?' || token === character;
  const negated = token[1] === '^' || token[1] === '!';
  const members = token.slice(negated ? 2 : 1, -1).matchAll(/([^])(?:-([^]))?/gu);
  return [...members].some(([, from = '', to = from]) => from <= character && character <= to) !== negated;
}
