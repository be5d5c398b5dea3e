// A policy's paths, compared without knowing any user's home or project.
import { anchorPath, anchorRulePath, fixedPart, hasGlob, type PathPattern } from '@lockstep/settings';
import type { Entry } from '../entries.js';

// No path in a policy holds a NUL, so these collide with none.
export const HOME = '/\0home/\0user';
const PROJECT = '/\0projects/\0project';
export const ANCHORS = { home: HOME, project: PROJECT, base: PROJECT };

export function patternOf({ key, text }: Pick<Entry, 'key' | 'text'>): PathPattern {
  const isRule = key === 'permissions.allow' || key === 'permissions.deny';
  const segments = (isRule ? anchorRulePath : anchorPath)(text, ANCHORS).path.split('/');
  while (segments.at(-1) === '**') segments.pop();
  const path = segments.join('/') || '/';
  return { path, glob: hasGlob(path) };
}

/** The pattern as an entry of a sandbox list. */
export function entryFor({ path }: PathPattern): string {
  return path.replace(HOME, '~').replace(PROJECT, '.');
}

/** `/home/NAME/x` is somebody's `~/x`. */
export function asHome(pattern: PathPattern): PathPattern {
  return { ...pattern, path: pattern.path.replace(/^\/(?:(?:home|Users)\/[^/]+|root)(?=\/|$)/, HOME) };
}

const IN_HOME =
  'code|desktop|dev|developer|development|documents|git|github|go|go/src|projects?|repos|repositories|sources?|src|work|workspaces?';
const AT_ROOT =
  'app|builds|code|data|home|media|mnt|mnt/[a-z]|opt|private|projects|src|srv|tmp|users|usr|var|var/www|volumes|work|workspaces?';
const PROJECT_FOLDERS = new RegExp(`^(~(/(${IN_HOME}))?|/(${AT_ROOT})?|\\.)$`, 'i');

/** Whether projects are likely to lie under it: the project itself, a home, or a usual folder for checkouts. */
export function holdsProjects(pattern: PathPattern): boolean {
  const whole = /^(\/\*{1,2})+$/.test(pattern.path.slice(fixedPart(pattern).replace(/^\/$/, '').length));
  const entry = entryFor(asHome(whole ? { path: fixedPart(pattern), glob: false } : pattern));
  // What is left of an anchor is a path above the home or the project.
  return entry.includes('\0') || PROJECT_FOLDERS.test(entry);
}
