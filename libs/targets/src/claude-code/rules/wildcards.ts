// On Linux the sandbox searches the disk for each wildcard deny before every command, and mounts over each match.
// Many matches make commands slow, and too many stop them.
import { posix } from 'node:path';
import { containsPath, fixedPart, matchPath } from '@lockstep/settings';
import type { Disk } from '../../aliases/links.js';
import { readAccess } from './access.js';
import { indexPaths, spellingsOf, type PathRule } from './path-rules.js';

/** bubblewrap takes 9,000 arguments, of which Claude Code 2.1.358 needs about 220 for itself. */
const MOST_ARGUMENTS = 9000 - 220;
/** A file takes 3. So does each writable folder above a match, which is pinned in place. A folder takes 2. */
const ARGUMENTS = { file: 3, pin: 3, folder: 2 };
/** With this many matches each command took over a second longer, and with 2,900 over half a minute. */
const SLOW_MATCHES = 500;
/** Opening a folder takes about as long as judging this many names. */
const COST_OF_FOLDER = 25;

export interface WildcardMatch {
  /** With every link followed. */
  path: string;
  isFolder: boolean;
  rule: PathRule;
}

export interface Burden {
  stops: boolean;
  /** The rule with the most matches. */
  rule: PathRule;
  /** Follows the rule's name. */
  reason: string;
  fix: string;
}

/** Finds matches breadth first until its allowance is spent, so each count is a lower bound. */
export class WildcardSearch {
  private readonly done = new Map<string, WildcardMatch[]>();

  /** Both allowances count names: in all, and under one folder. */
  constructor(
    private readonly disk: Disk,
    private left: number,
    private readonly eachFolder = left,
  ) {}

  get isSpent(): boolean {
    return this.left <= 0;
  }

  /** What the wildcard rules among `denies` hide. `isHidden` says what is hidden without them. */
  matches(denies: readonly PathRule[], isHidden: (path: string) => boolean): WildcardMatch[] {
    const byStart = new Map<string, Map<string, PathRule>>();
    for (const rule of denies.filter(({ glob }) => glob).flatMap(spellingsOf)) {
      const same = byStart.get(fixedPart(rule)) ?? new Map<string, PathRule>();
      byStart.set(fixedPart(rule), same.has(rule.path) ? same : same.set(rule.path, rule));
    }
    const found = [...byStart].flatMap(([start, rules]) => {
      const key = [...rules.keys()].join('\0');
      const matches = this.done.get(key) ?? this.search(start, [...rules.values()]);
      this.done.set(key, matches);
      this.left -= matches.length;
      return matches;
    });
    return [...new Map(found.map((match) => [match.path, match])).values()].filter(
      ({ path }) => !isHidden(path),
    );
  }

  private search(start: string, all: PathRule[]): WildcardMatch[] {
    const found: WildcardMatch[] = [];
    const folders = [{ named: start, real: start, rules: all }];
    const entered = new Set([start]);
    const floor = Math.max(this.left - this.eachFolder, 0);
    for (const { named, real, rules } of folders) {
      if (this.left <= floor || found.length * ARGUMENTS.folder > MOST_ARGUMENTS) break;
      const costOfName = Math.ceil(rules.length / 8);
      const entries = this.disk.list(real, Math.ceil((this.left - floor) / costOfName));
      this.left -= COST_OF_FOLDER + entries.length * costOfName;
      for (const { name, kind } of entries) {
        const [path, place] = [`${named}/${name}`, `${real}/${name}`];
        const rule = rules.find((each) => matchPath(each, path) !== null);
        if (!rule && kind === 'other') continue;
        const deeper = rule ? [] : rules.filter((each) => reachesInto(each, path));
        if (!rule && deeper.length === 0) continue;
        if (kind === 'link') this.left -= COST_OF_FOLDER;
        const target = kind === 'link' ? this.disk.look(place) : { path: place, kind };
        const isFolder = target.kind === 'folder';
        if (rule && target.kind !== 'nothing') found.push({ path: target.path, isFolder, rule });
        // The sandbox follows links to folders, but none that leads back up.
        if (rule || !isFolder || entered.has(target.path) || containsPath(target.path, real)) continue;
        entered.add(target.path);
        folders.push({ named: path, real: target.path, rules: deeper });
      }
    }
    return found;
  }
}

export function hiddenWithoutWildcards(rules: readonly PathRule[]): (path: string) => boolean {
  const matches = indexPaths(rules.filter(({ glob }) => !glob));
  return (path) => !readAccess(matches(path)).open;
}

/** A wildcard that matches a link, or a name behind one, hides the target. */
export function linkTargetsAmong(matches: readonly WildcardMatch[]): PathRule[] {
  return matches.flatMap(({ path, rule }) =>
    matchPath(rule, path) === null ? [{ ...rule, path, glob: false }] : [],
  );
}

function reachesInto({ path }: PathRule, folder: string): boolean {
  const [parts, depth] = [path.split('/'), folder.split('/').length];
  const above = parts.slice(0, depth).join('/');
  if (above.includes('**')) return true;
  return parts.length > depth && matchPath({ path: above, glob: true }, folder) !== null;
}

/** Undefined where the matches are few enough to go unnoticed. */
export function burdenOf(matches: readonly WildcardMatch[], writable: readonly string[]): Burden | undefined {
  if (matches.length < SLOW_MATCHES) return undefined;
  const counts = new Map<PathRule, number>();
  const pinned = new Set<string>();
  let needed = 0;
  for (const { path, isFolder, rule } of matches) {
    counts.set(rule, (counts.get(rule) ?? 0) + 1);
    needed += isFolder ? ARGUMENTS.folder : ARGUMENTS.file;
    const top = writable.find((folder) => containsPath(folder, path)) ?? path;
    for (let up = posix.dirname(path); up.length > top.length && !pinned.has(up); up = posix.dirname(up))
      pinned.add(up);
  }
  const [rule, count] = [...counts].reduce((most, each) => (each[1] > most[1] ? each : most));
  const stops = needed + pinned.size * ARGUMENTS.pin > MOST_ARGUMENTS;
  const others = count < matches.length ? `, and other wildcards ${matches.length - count}` : '';
  const effect = stops ? 'That is too many, so every command fails' : 'That adds seconds to every command';
  return {
    stops,
    rule,
    reason: `matches at least ${count} paths under ${fixedPart(rule)}${others}. The sandbox mounts over each. ${effect}.`,
    fix: 'Deny the folders that hold them, or narrow the wildcard.',
  };
}
