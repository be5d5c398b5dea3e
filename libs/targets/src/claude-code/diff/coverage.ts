// Whether a list entry says anything that a policy does not say already. Every doubt is answered with "it does".
import { isIP } from 'node:net';
import { jsonIdentity, isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import {
  anchorPath,
  anchorRulePath,
  ANCHORS,
  containsPath,
  coversCommand,
  DomainIndex,
  entriesIn,
  matchPath,
  parsePermissionRule,
  SETTINGS,
  type DomainPattern,
  type PathPattern,
  type Setting,
} from '@lockstep/settings';
import { credentialStores } from '../rules/gates.js';
import { indexPaths, type PathRule } from '../rules/path-rules.js';
import { meaningsOf, type Meaning, type PathMeaning } from '../sources/meaning.js';

const HOME = ANCHORS.home;
/** Wildcards are tried one by one, so only this many are. */
const MOST_WILDCARDS = 200;
const HOLDS = ['masked', 'plain', 'firm', 'sealed'];
const WORKING_FOLDERS = 'permissions.additionalDirectories';

const isRuleList = (key: string): boolean => key === 'permissions.allow' || key === 'permissions.deny';

/** Null for a path that cannot be placed: one with `..`, or a rule's bare name, which matches at any depth. */
function placed(key: string, { text }: PathMeaning): PathPattern | null {
  if (text.split('/').includes('..')) return null;
  if (!isRuleList(key)) return anchorPath(text, ANCHORS);
  return /^~?\//.test(text) ? anchorRulePath(text, ANCHORS) : null;
}

/** Whether a list entry has a field that Lockstep does not know, and so may mean anything. */
export function isForeign({ entry }: Setting, item: Json): boolean {
  return (
    isJsonObject(item) && jsonIdentity(entry?.safeParse(item).data as Json | undefined) !== jsonIdentity(item)
  );
}

/** One policy's lists, indexed. */
export class Coverage {
  readonly #hosts = new DomainIndex<{ key: string; list: string; pattern: DomainPattern }>();
  readonly #paths: ReturnType<typeof indexPaths>;
  readonly #globs = new Map<string, PathRule[]>();
  readonly #commands: string[];
  readonly #rules: Set<string>;
  /** The last name of each read deny, built-in ones included. One that cannot be placed may end in any. */
  readonly #deniedNames = new Set<string>();
  readonly #deniedWildcards: string[];

  constructor(settings: JsonObject) {
    const paths: PathRule[] = [];
    const add = (key: string, value: Json, meaning: Meaning): void => {
      if ('pattern' in meaning) {
        // `network.allow` counts on macOS alone.
        if (!meaning.partial && key !== 'sandbox.network.allow')
          this.#hosts.add(meaning.pattern, { key, ...meaning });
        return;
      }
      const pattern = placed(key, meaning);
      if (meaning.list === 'denyRead') this.#noteDeny(pattern, meaning.text);
      if (!pattern) return;
      const rule: PathRule = { ...pattern, ...meaning, origin: { scope: 'managed', file: '', key, value } };
      if (!rule.glob) paths.push(rule);
      else this.#globs.set(rule.path, [...(this.#globs.get(rule.path) ?? []), rule]);
    };
    for (const setting of SETTINGS.filter(({ key, holds }) => holds && !key.endsWith('.ask'))) {
      const list = valueAt(settings, setting.path);
      for (const item of Array.isArray(list) ? list.filter((each) => !isForeign(setting, each)) : []) {
        for (const meaning of meaningsOf(setting, item) ?? []) {
          if (typeof meaning !== 'string') add(setting.key, item, meaning);
        }
      }
    }
    for (const { meaning } of credentialStores()) {
      if (meaning && 'text' in meaning) this.#noteDeny(placed('', meaning), meaning.text);
    }
    this.#paths = indexPaths(paths);
    this.#deniedWildcards = [...this.#deniedNames].filter((name) => /[*?[]/.test(name));
    this.#commands = entriesIn(settings, 'sandbox.excludedCommands')
      .map(({ text }) => text)
      .filter((text) => text.includes('*'))
      .slice(0, MOST_WILDCARDS);
    this.#rules = new Set(
      entriesIn(settings, 'permissions.allow', 'permissions.deny').map(({ key, text }) => `${key} ${text}`),
    );
  }

  /** Whether this policy already does all that `item` does in `owner`, the policy that lists it. */
  implies(setting: Setting, item: Json, owner: Coverage): boolean {
    const { key, holds } = setting;
    if (holds === 'command') return this.#commands.some((outer) => coversCommand(outer, item as string));
    const meanings = meaningsOf(setting, item) ?? [];
    if (meanings.length === 0) {
      const tool = isRuleList(key) && typeof item === 'string' ? parsePermissionRule(item)?.tool : undefined;
      return tool !== undefined && this.#rules.has(`${key} ${tool}`);
    }
    return meanings.every((meaning) => {
      if (typeof meaning === 'string') return false;
      if ('text' in meaning) return this.#impliesPath(key, meaning, owner);
      const { list, pattern, partial } = meaning;
      if (partial) return false;
      const denied =
        list === 'allowedDomains' && !isRuleList(key) && owner.#hasHost(key, 'deniedDomains', pattern);
      return denied || this.#hasHost(key, list, pattern);
    });
  }

  #noteDeny(pattern: PathPattern | null, text: string): void {
    const name = (pattern?.path ?? anchorPath(text, ANCHORS).path).split('/').at(-1) ?? '';
    this.#deniedNames.add(name.includes('\0') && pattern?.path !== HOME ? '*' : name);
  }

  /** A permission rule binds a tool too, so only another rule stands in for it. */
  #hasHost(key: string, list: string, pattern: DomainPattern): boolean {
    // An address that is listed by itself also decides the names that resolve to it.
    const literal = isIP(pattern.host) !== 0;
    return this.#hosts
      .covering(pattern)
      .some(
        (other) =>
          other.list === list &&
          (!isRuleList(key) || other.key === key) &&
          (!literal || other.pattern.reach === 'exact'),
      );
  }

  #impliesPath(key: string, meaning: PathMeaning, owner: Coverage): boolean {
    const pattern = placed(key, meaning);
    if (!pattern) return false;
    const above = this.#paths(pattern.path).map(({ rule }) => rule);
    return [...(this.#globs.get(pattern.path) ?? []), ...above].some((rule) => {
      if (rule.list !== meaning.list || HOLDS.indexOf(rule.hold) < HOLDS.indexOf(meaning.hold)) return false;
      if ((isRuleList(key) || key === WORKING_FOLDERS) && rule.origin.key !== key) return false;
      // To a tool, only a rule that ends in `/**` surely speaks of what is inside a folder.
      const whole = typeof rule.origin.value === 'string' && rule.origin.value.endsWith('/**)');
      if (isRuleList(key) && !whole) return false;
      if (rule.path === pattern.path || rule.list === 'denyWrite') return true;
      // A grant or a project folder between two read denies reopens the outer one only.
      if (rule.list === 'denyRead')
        return rule.hold === 'sealed' || (isRuleList(key) && this.#seals(pattern));
      return !pattern.glob && !owner.#mayDenyBetween(rule.path, pattern.path);
    });
  }

  #seals({ path }: PathPattern): boolean {
    return this.#paths(path).some(({ rule }) => rule.hold === 'sealed');
  }

  /** By names alone, since `~/x`, `./x` and `/home/NAME/x` may all be one folder. */
  #mayDenyBetween(outer: string, inner: string): boolean {
    const deniesHome = this.#deniedNames.has(HOME.split('/').at(-1) ?? '');
    if ((deniesHome && !containsPath(HOME, outer)) || this.#deniedWildcards.length > MOST_WILDCARDS)
      return true;
    return inner
      .slice(outer.length)
      .split('/')
      .filter(Boolean)
      .some(
        (name) =>
          name.includes('\0') ||
          this.#deniedNames.has(name) ||
          this.#deniedWildcards.some(
            (glob) => matchPath({ path: `/${glob}`, glob: true }, `/${name}`) !== null,
          ),
      );
  }
}
