import {
  anchorPath,
  anchorRulePath,
  anchorsFor,
  fixedPart,
  matchPath,
  takesEffect,
  type PathPattern,
} from '@lockstep/settings';
import type { Platform } from '@lockstep/model';
import type { Entry } from '../sources/entry.js';
import type { Hold, PathList } from '../sources/meaning.js';
import { BUILT_IN, type Origin } from '../sources/source.js';

/** Whose paths, on which system. */
export interface Account {
  platform: Platform;
  home: string;
  /** Follows symbolic links. Without it, paths are taken as written. */
  realPath?: (path: string) => string;
}

export interface PathRule extends PathPattern {
  list: PathList;
  hold: Hold;
  origin: Origin;
  /** Up to its first wildcard, the path before its links were followed, where that is another. */
  written?: string;
}

/** A rule that covers some path, and the length of the prefix of that path which it names. */
export interface Match {
  rule: PathRule;
  depth: number;
}

export type Matcher = (path: string) => Match[];

const WORKING_FOLDERS = 'permissions.additionalDirectories';
const GIT_FOLDER = 'git folder';

/** Undefined for an entry that is no path. */
export function pathRuleOf(
  { meaning, origin }: Entry,
  account: Account,
  project: string,
): PathRule | undefined {
  if (!meaning || !('text' in meaning)) return undefined;
  const anchors = anchorsFor(origin.scope, origin.file, { home: account.home, project });
  const anchor = (text: string): PathPattern =>
    origin.key === WORKING_FOLDERS
      ? anchorPath(text, { home: account.home, base: project })
      : (origin.key.startsWith('permissions.') ? anchorRulePath : anchorPath)(text, anchors);
  const { text, list, hold } = meaning;
  const { path: written, glob } = anchor(text);
  // The folder that a wildcard starts in is a real one: it may be a link, or have brackets in its name.
  const cut = glob ? text.lastIndexOf('/', text.search(/[*?[\]]/)) + 1 : 0;
  const named = glob ? anchor(text.slice(0, cut)).path : written;
  const start = account.realPath?.(named) ?? named;
  const path = glob
    ? anchorPath(`./${text.slice(cut)}`, { home: '/', base: start.replace(/[*?[]/g, '[$&]') }).path
    : start;
  return { path, glob, list, hold, origin, ...(start !== named && { written: named }) };
}

export function isUsable(rule: PathRule, platform: Platform): boolean {
  return takesEffect(rule, rule.list.endsWith('Read') ? 'read' : 'write', platform);
}

export function isWorkingFolder({ origin }: PathRule): boolean {
  return origin.key === WORKING_FOLDERS || origin.key === 'project' || origin.key === GIT_FOLDER;
}

export function builtInGrant(key: string, path: string): PathRule {
  const origin: Origin = { scope: 'managed', file: BUILT_IN, key, value: path };
  return { path, glob: false, list: 'allowWrite', hold: 'plain', origin };
}

/** The folder that the client starts in is writable, and so readable. */
export function projectRule(project: string): PathRule {
  return builtInGrant('project', project);
}

/** So is the git folder that a linked worktree shares with its repository. */
export function gitFolderRule(folder: string): PathRule {
  return builtInGrant(GIT_FOLDER, folder);
}

/** Whether the entry is a path whose place depends on the project. */
export function followsProject({ meaning, origin }: Entry): boolean {
  if (!meaning || !('text' in meaning) || /^(\/\/|~\/|~$)/.test(meaning.text)) return false;
  const basedThere = origin.scope !== 'user' && origin.scope !== 'flag';
  const inPermissions = origin.key.startsWith('permissions.');
  if (!meaning.text.startsWith('/')) return basedThere || inPermissions;
  return basedThere && inPermissions && origin.key !== WORKING_FOLDERS;
}

/** In the sandbox `**` crosses folders within a name too, so `~/**.key` is both `~/*.key` and the same at any depth. */
export function spellingsOf(rule: PathRule): PathRule[] {
  const deep = rule.glob ? rule.path.replace(/\*\*(?=[^/*])/, '*/**/*') : rule.path;
  return deep === rule.path ? [rule] : [rule, { ...rule, path: deep }];
}

interface Node {
  rules: PathRule[];
  children: Map<string, Node>;
}

/** A look-up costs the path's length, and the globs that start above it, however many rules there are. */
export function indexPaths(rules: readonly PathRule[]): Matcher {
  const segments = (path: string): string[] => path.split('/').filter(Boolean);
  const root: Node = { rules: [], children: new Map() };
  for (const rule of rules.flatMap(spellingsOf)) {
    let node = root;
    for (const name of segments(fixedPart(rule))) {
      const child = node.children.get(name) ?? { rules: [], children: new Map<string, Node>() };
      node.children.set(name, child);
      node = child;
    }
    const repeats = ({ path, list, hold, origin }: PathRule): boolean =>
      path === rule.path && list === rule.list && hold === rule.hold && origin.key === rule.origin.key;
    if (rule.glob || !node.rules.slice(-16).some(repeats)) node.rules.push(rule);
  }
  return (path) => {
    const nodes = [root];
    for (const name of segments(path)) {
      const child = nodes.at(-1)?.children.get(name);
      if (!child) break;
      nodes.push(child);
    }
    return nodes
      .flatMap((node) => node.rules)
      .flatMap((rule) => {
        const named = matchPath(rule, path);
        return named === null ? [] : [{ rule, depth: named.length }];
      });
  };
}

/** Indexes the entries' paths once; moving to a project costs only the entries that are relative to it. */
export function indexEntries(entries: readonly Entry[], account: Account): (project: string) => Matcher {
  const index = (some: Entry[], project: string): Matcher =>
    indexPaths(
      some
        .flatMap((entry) => pathRuleOf(entry, account, project) ?? [])
        .filter((rule) => isUsable(rule, account.platform)),
    );
  const paths = entries.filter(({ meaning }) => meaning && 'text' in meaning);
  const relative = new Set(paths.filter(followsProject));
  let fixed: Matcher | undefined;
  return (project) => {
    let moved: Matcher | undefined;
    return (path) => {
      fixed ??= index(
        paths.filter((entry) => !relative.has(entry)),
        '/',
      );
      moved ??= index([...relative], project);
      return [...fixed(path), ...moved(path)];
    };
  };
}

/** `matcher` with a few more rules. */
export function including(matcher: Matcher, ...rules: PathRule[]): Matcher {
  const more = indexPaths(rules);
  return (path) => [...matcher(path), ...more(path)];
}
