// What of a policy the Codex CLI can enforce. The renderer, the checks, the diff and the scan all go by this.
import {
  coversPath,
  CREDENTIAL_STORES,
  DENYING_KEYS,
  DomainIndex,
  fixedPart,
  formatDomainPattern,
  itemsAt,
  parseDomainPattern,
  placeOf,
  placesDeniedBy,
  roundUpDomainPattern,
  sandboxRuleOf,
  SEALS,
  spellingOf,
  textsOf,
  type DomainPattern,
  type PathPattern,
} from '@lockstep/settings';
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';

/** A list item that Codex does not take as it was written. */
export interface CodexMisfit {
  kind:
    | 'allowed-port'
    | 'allowed-all'
    | 'allowed-requests'
    | 'denied-in-part'
    | 'carve-out'
    | 'glob'
    | 'project-path'
    | 'root-glob'
    | 'odd-path';
  key: string;
  index: number;
  text: string;
}

export interface CodexRules {
  /** Without ports. */
  allowedDomains: DomainPattern[];
  deniedDomains: DomainPattern[];
  /** Each starts with `~` or `/`. */
  denyRead: string[];
  misfits: CodexMisfit[];
}

type Item = Omit<CodexMisfit, 'kind' | 'text'> & { item: Json };

const NETWORK = 'sandbox.network';
/** The misfits that leave a denied path readable. Every other errs on the strict side. */
export const UNENFORCED: CodexMisfit['kind'][] = ['project-path', 'root-glob', 'odd-path'];

/** `settings` are the authored ones: hardening closes routes that only Claude Code has. */
export function codexRules(settings: JsonObject): CodexRules {
  const misfits: CodexMisfit[] = [];
  return { ...domainsOf(settings, misfits), denyRead: deniedPaths(settings, misfits), misfits };
}

/** The denied paths that stay readable. */
export function unenforcedPaths({ misfits }: CodexRules): string[] {
  return misfits.filter(({ kind }) => UNENFORCED.includes(kind)).map(({ text }) => text);
}

function itemsOf(settings: JsonObject, ...keys: string[]): Item[] {
  return keys.flatMap((key) => itemsAt(settings, key).map((item, index) => ({ key, index, item })));
}

function hostsIn({ key, item }: Item): string[] {
  if (key.startsWith(NETWORK)) return textsOf(item, 'domain');
  const rule = typeof item === 'string' ? sandboxRuleOf(item) : null;
  return rule?.kind === 'domain' ? [rule.domain] : [];
}

function domainsOf(
  settings: JsonObject,
  misfits: CodexMisfit[],
): Pick<CodexRules, 'allowedDomains' | 'deniedDomains'> {
  const allowing = itemsOf(settings, `${NETWORK}.allowedDomains`, `${NETWORK}.allow`, 'permissions.allow');
  const allowed = allowing.flatMap(({ key, index, item }) =>
    hostsIn({ key, index, item }).flatMap((text) => {
      const pattern = parseDomainPattern(text);
      // That list opens nothing on Linux, and one file serves every platform.
      if (key === `${NETWORK}.allow`) misfits.push({ kind: 'allowed-requests', key, index, text });
      else if (pattern?.reach === 'any') misfits.push({ kind: 'allowed-all', key, index, text });
      else if (pattern?.port === null) return [pattern];
      else if (pattern) misfits.push({ kind: 'allowed-port', key, index, text });
      return [];
    }),
  );
  const denyingKeys = ['deniedDomains', 'deny', 'ask'].map((name) => `${NETWORK}.${name}`);
  const denied = itemsOf(settings, ...denyingKeys, 'permissions.deny').flatMap(({ key, index, item }) =>
    hostsIn({ key, index, item }).flatMap((text) => {
      const patterns = roundUpDomainPattern(text);
      const inPart =
        key.endsWith('.ask') ||
        patterns.some(({ port }) => port !== null) ||
        (isJsonObject(item) && ['access', 'path', 'when', 'unless'].some((field) => field in item));
      if (inPart) misfits.push({ kind: 'denied-in-part', key, index, text });
      return patterns.map((pattern) => ({ ...pattern, port: null }));
    }),
  );
  return {
    allowedDomains: uncoveredDomains(distinct(allowed), denied),
    // Codex refuses a deny of `*`. It has already emptied the allowed list.
    deniedDomains: distinct(denied).filter(({ reach }) => reach !== 'any'),
  };
}

function distinct(patterns: DomainPattern[]): DomainPattern[] {
  return [...new Map(patterns.map((pattern) => [formatDomainPattern(pattern), pattern])).values()];
}

function deniedPaths(settings: JsonObject, misfits: CodexMisfit[]): string[] {
  const openings = itemsOf(settings, 'sandbox.filesystem.allowRead').flatMap(({ key, index, item }) =>
    textsOf(item, 'path').map((text) => ({ key, index, text, place: placeOf(text) })),
  );
  const opened = new Set(openings.map(({ place }) => place.path));
  const isClosed = (place: PathPattern): boolean => !opened.has(place.path);
  const hasPreset = valueAt(settings, ['sandbox', 'credentials', 'preset']) !== 'none';
  const denied = [
    ...itemsOf(settings, ...DENYING_KEYS, 'sandbox.filesystem.ask').flatMap(({ key, index, item }) =>
      placesIn(key, item)
        .filter((place) => key === SEALS || isClosed(place))
        .map(spellable)
        .filter((place) => {
          const kind = whyNotDenied(place);
          if (kind || place.glob) misfits.push({ kind: kind ?? 'glob', key, index, text: spellingOf(place) });
          return !kind;
        }),
    ),
    ...(hasPreset ? CREDENTIAL_STORES.map((text) => placeOf(text)).filter(isClosed) : []),
  ];
  for (const { place, ...opening } of openings)
    if (denied.some((each) => coversPath(each, place))) misfits.push({ kind: 'carve-out', ...opening });
  return outermost(denied).map(spellingOf);
}

/** On Linux, a denied file inside a denied folder keeps Codex from starting. */
function outermost(places: PathPattern[]): PathPattern[] {
  const unique = new Map(places.map((place) => [place.path, place]));
  const globs = [...unique.values()].filter(({ glob }) => glob);
  const liesInAnother = (place: PathPattern): boolean => {
    const names = place.path.split('/');
    return (
      names.some((_, depth) => unique.has(names.slice(0, depth).join('/'))) ||
      globs.some((outer) => outer !== place && coversPath(outer, place))
    );
  };
  return [...unique.values()].filter((place) => !liesInAnother(place));
}

/** Codex can neither mask a file nor ask about one, so both are denied. */
function placesIn(key: string, item: Json): PathPattern[] {
  if (key === SEALS) return textsOf(item, 'path').map((text) => placeOf(text));
  return placesDeniedBy(key.replace(/\.ask$/, '.deny'), item);
}

/** Codex would not start with these characters in a path. `?` matches each of them, and more. */
function spellable(place: PathPattern): PathPattern {
  const text = spellingOf(place);
  const plain = text.replace(/\[[^\]/]+\]|[[\]{}\\\p{Cc}\p{Cs}]/gu, '?');
  return plain === text || text.includes('\0') ? place : placeOf(plain);
}

function whyNotDenied(place: PathPattern): CodexMisfit['kind'] | null {
  const text = spellingOf(place);
  if (text.startsWith('.') || text.startsWith('/\0projects')) return 'project-path';
  if (fixedPart(place) === '/') return 'root-glob';
  // It climbs out of the home folder.
  return text.includes('\0') ? 'odd-path' : null;
}

/** Those of `patterns` that no one of `others` covers. */
export function uncoveredDomains(
  patterns: readonly DomainPattern[],
  others: readonly DomainPattern[],
): DomainPattern[] {
  const index = new DomainIndex<true>();
  for (const pattern of others) index.add(pattern, true);
  return patterns.filter((pattern) => index.covering(pattern).length === 0);
}
