// The entries by which a policy denies reading, compared without knowing any user's home or project.
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import {
  anchorPath,
  anchorRulePath,
  containsPath,
  fixedPart,
  hasGlob,
  type PathPattern,
} from './patterns/path.js';
import { sandboxRuleOf } from './patterns/permission-rule.js';

/** What `credentials.preset: "standard"`, the client's default, denies. */
export const CREDENTIAL_STORES = [
  '~/.ssh',
  '~/.aws',
  '~/.config/gcloud',
  '~/.azure',
  '~/.okta',
  '~/.vault-token',
  '~/.terraform.d/credentials.tfrc.json',
  '~/.terraformrc',
  '~/.gnupg',
  '~/.claude/.credentials.json',
];

export const DENY_READ = 'sandbox.filesystem.denyRead';
export const DENY_BOTH = 'sandbox.filesystem.deny';
export const SEALS = 'sandbox.credentials.files';
export const RULES = 'permissions.deny';
export const DENYING_KEYS = [DENY_READ, DENY_BOTH, SEALS, RULES];

// No path in a policy holds a NUL, so these collide with none.
const [HOME, PROJECT] = ['/\0homes/\0home', '/\0projects/\0project'];
/** Stand-ins for any user's home and any project. */
export const ANCHORS = { home: HOME, project: PROJECT, base: PROJECT };

export function placeOf(text: string, isRule = false): PathPattern {
  const anchored = (isRule ? anchorRulePath : anchorPath)(text, ANCHORS);
  const path = anchored.path.replace(/(\/\*\*)+$/, '') || '/';
  return { path, glob: hasGlob(path) };
}

/** The place as an entry of a sandbox list. */
export function spellingOf({ path }: PathPattern): string {
  return path.replace(HOME, '~').replace(PROJECT, '.');
}

export function itemsAt(settings: JsonObject, key: string): Json[] {
  const list = valueAt(settings, key.split('.'));
  return Array.isArray(list) ? list : [];
}

/** A list item's own text, or that of one of its fields, which may hold several. */
export function textsOf(item: Json, field: string): string[] {
  return [isJsonObject(item) ? item[field] : item].flat().filter((text) => typeof text === 'string');
}

/** What one item of the list at `key` closes to reading. A masked file is read, though as a stand-in. */
export function placesDeniedBy(key: string, item: Json): PathPattern[] {
  if (key === RULES) {
    const rule = typeof item === 'string' ? sandboxRuleOf(item) : null;
    return rule?.kind === 'read' ? [placeOf(rule.path, true)] : [];
  }
  if (!DENYING_KEYS.includes(key)) return [];
  if (isJsonObject(item) && (key === SEALS ? item.mode !== 'deny' : item.access === 'write')) return [];
  return textsOf(item, 'path').map((text) => placeOf(text));
}

/** The authored entries and the client's own. */
export function deniedPlaces(settings: JsonObject): PathPattern[] {
  const hasPreset = valueAt(settings, ['sandbox', 'credentials', 'preset']) !== 'none';
  return [
    ...DENYING_KEYS.flatMap((key) => itemsAt(settings, key).flatMap((item) => placesDeniedBy(key, item))),
    ...(hasPreset ? CREDENTIAL_STORES.map((text) => placeOf(text)) : []),
  ];
}

/** Whether some file may lie under both, on any system and in anyone's home. A doubt is a yes. */
export function mayOverlap(one: PathPattern, other: PathPattern): boolean {
  const [a, b] = [anyonesPath(one), anyonesPath(other)];
  return containsPath(a, b) || containsPath(b, a);
}

function anyonesPath(place: PathPattern): string {
  return fixedPart(place)
    .toLowerCase()
    .replace(/^\/(home|users)(?=\/|$)/, '/\0homes')
    .replace(/^\/(\0homes\/[^/]+|(var\/)?root)(?=\/|$)/, HOME);
}
