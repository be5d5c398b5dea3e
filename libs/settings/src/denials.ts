// Which paths a policy denies, and whether each can be closed for good. Hardening and the checks both go by this.
import { isJsonObject, type JsonObject } from '@lockstep/model';
import { ANCHORS, DENY_BOTH, DENY_READ, placeOf, RULES, SEALS, spellingOf } from './denied-entries.js';
import { entriesIn, ruleEntriesIn, type ListEntry } from './entries.js';
import { containsPath, coversPath, fixedPart, type PathPattern } from './patterns/path.js';

export interface Denial extends ListEntry {
  pattern: PathPattern;
  /** Why the path cannot take the forms that nothing reopens. */
  obstacle: { kind: 'projects' } | { kind: 'carve-out'; by: ListEntry } | null;
}

const field = ({ item }: ListEntry, key: string): unknown => (isJsonObject(item) ? item[key] : undefined);

interface ReadOpening {
  entry: ListEntry;
  pattern: PathPattern;
}

/** Every path that the settings themselves keep readable. A masked file is read, though as a stand-in. */
export function openingsOf(settings: JsonObject): ReadOpening[] {
  return [
    ...entriesIn(settings, 'sandbox.filesystem.allowRead', 'sandbox.filesystem.allowWrite'),
    ...entriesIn(settings, 'sandbox.filesystem.allow', 'permissions.additionalDirectories'),
    ...ruleEntriesIn(settings, 'permissions.allow', 'write'),
    ...entriesIn(settings, SEALS).filter((entry) => field(entry, 'mode') === 'mask'),
  ].map((entry) => ({ entry, pattern: asHome(patternOf(entry)) }));
}

/** Every path that the settings close to reading, however it is written. */
export function denialsOf(settings: JsonObject): Denial[] {
  const openings = openingsOf(settings);
  return [
    ...entriesIn(settings, DENY_READ),
    ...entriesIn(settings, DENY_BOTH).filter((entry) => field(entry, 'access') !== 'write'),
    ...entriesIn(settings, SEALS).filter((entry) => field(entry, 'mode') === 'deny'),
    ...ruleEntriesIn(settings, RULES, 'read'),
  ].map((entry) => {
    const pattern = patternOf(entry);
    if (holdsProjects(pattern)) return { ...entry, pattern, obstacle: { kind: 'projects' } };
    const denied = asHome(pattern);
    const opening = openings.find(
      (open) => reopens(open.entry.key, entry.key) && opensPartOf(open.pattern, denied),
    );
    return { ...entry, pattern, obstacle: opening ? { kind: 'carve-out', by: opening.entry } : null };
  });
}

function reopens(opener: string, denier: string): boolean {
  if (denier === SEALS) return false;
  return denier !== DENY_BOTH || opener === 'sandbox.filesystem.allowRead' || opener === SEALS;
}

/** A list entry's path, or a permission rule's. */
export function patternOf({ key, text }: Pick<ListEntry, 'key' | 'text'>): PathPattern {
  return placeOf(text, key === 'permissions.allow' || key === RULES);
}

/** `/home/NAME/x` is somebody's `~/x`. */
function asHome(pattern: PathPattern): PathPattern {
  return {
    ...pattern,
    path: pattern.path.replace(/^\/(?:(?:home|Users)\/[^/]+|root)(?=\/|$)/, ANCHORS.home),
  };
}

const IN_HOME =
  'code|desktop|dev|developer|development|documents|git|github|go|go/src|projects?|repos|repositories|sources?|src|work|workspaces?';
const AT_ROOT =
  'app|builds|code|data|home|media|mnt|mnt/[a-z]|opt|private|projects|src|srv|tmp|users|usr|var|var/www|volumes|work|workspaces?';
const PROJECT_FOLDERS = new RegExp(`^(~(/(${IN_HOME}))?|/(${AT_ROOT})?|\\.)$`, 'i');

/** Whether projects are likely to lie under it: the project itself, a home, or a usual folder for checkouts. */
function holdsProjects(pattern: PathPattern): boolean {
  const whole = /^(\/\*{1,2})+$/.test(pattern.path.slice(fixedPart(pattern).replace(/^\/$/, '').length));
  const entry = spellingOf(asHome(whole ? { path: fixedPart(pattern), glob: false } : pattern));
  // What is left of an anchor is a path above the home or the project.
  return entry.includes('\0') || PROJECT_FOLDERS.test(entry);
}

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

/** Whether `opening` reopens part of `denied`. The most specific path wins, so it must lie at or under the denied one. */
export function opensPartOf(opening: PathPattern, denied: PathPattern): boolean {
  if (coversPath(denied, opening)) return true;
  if (!opening.glob || !containsPath(fixedPart(opening), fixedPart(denied))) return false;
  // As in ~/.config/*/cache under a denied ~/.config/tool.
  const head = headOf(opening, denied.path.split('/').length);
  return head !== null && coversPath(head, denied);
}
