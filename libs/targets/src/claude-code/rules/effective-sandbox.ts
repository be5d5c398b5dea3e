import { posix } from 'node:path';
import { formatDomainPattern, settingFor, type DomainPattern, type OutsideRoute } from '@lockstep/settings';
import type { Json, Platform, Scope } from '@lockstep/model';
import { entriesOf } from '../sources/entries.js';
import { isListed, loosens, type Entry } from '../sources/entry.js';
import { resolveManaged, type Managed } from '../sources/managed.js';
import type { DomainList, PathList } from '../sources/meaning.js';
import { acceptedEntries } from '../sources/rejection.js';
import type { Origin, SettingsSource } from '../sources/source.js';
import { credentialStores, gatesOf, type Runtime } from './gates.js';
import { pathRuleOf, type Account, type PathRule } from './path-rules.js';
import { dropFinder, type Drop } from './dropped-entries.js';

export interface SandboxInput extends Account {
  /** For `srt`, the one managed source is the verified policy: see `policySource`. */
  runtime: Runtime;
  /** The absolute folder that the session starts in. */
  project: string;
  /** In any order. */
  sources: readonly SettingsSource[];
}

export interface DomainRule {
  /** The pattern in its usual spelling. */
  domain: string;
  pattern: DomainPattern;
  /** On macOS: it speaks of some requests to the host only. */
  partial: boolean;
  origin: Origin;
}

export interface Dropped extends Drop {
  origin: Origin;
  /** The host or path rule that it would have been. */
  rule?: DomainRule | PathRule;
}

/**
 * The rules in force. Paths are absolute. The project folder is writable without being listed; the built-in
 * credential stores are listed in `denyRead`.
 */
export interface EffectiveSandbox extends Record<DomainList, DomainRule[]>, Record<PathList, PathRule[]> {
  /** `enabled` as merged, whatever `enabledPlatforms` says. */
  enabled: boolean;
  /** The `enabledPlatforms` that leave this platform out, switching the sandbox off. Empty when it is in. */
  exemptBy: Origin[];
  failIfUnavailable: boolean;
  /** The winning value of each scalar that some file sets, by dotted key. Secrets are withheld. */
  values: Map<string, { value: Json; origin: Origin }>;
  /** The entries in force of each list or map, by dotted key, as written. */
  lists: Map<string, Origin[]>;
  /** The entries in force that run something outside the sandbox. */
  outside: { route: OutsideRoute; origin: Origin }[];
  dropped: Dropped[];
  managed: Managed;
}

const SCRUB = 'env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB';

/** The client throws away a whole file over one wrong type; `run` loses only that value. */
export function entriesAt(sources: readonly SettingsSource[], runtime: Runtime, ...scopes: Scope[]): Entry[] {
  const read = runtime === 'srt' ? entriesOf : acceptedEntries;
  return scopes.flatMap((scope) => sources.filter((source) => source.scope === scope).flatMap(read));
}

export function exemptBy(managed: Managed, platform: Platform): Origin[] {
  const lists = managed.entries.filter(({ origin }) => origin.key === 'sandbox.enabledPlatforms');
  const listed = lists.some(({ value }) => [value].flat().includes(platform));
  return listed ? [] : lists.map(({ origin }) => origin);
}

export function effectiveSandbox({
  runtime,
  sources,
  project: folder,
  ...account
}: SandboxInput): EffectiveSandbox {
  const project = posix.resolve('/', folder);
  const managed = resolveManaged(sources, account.platform);
  const whyDropped = dropFinder(
    gatesOf(runtime, account, managed, entriesAt(sources, runtime, 'flag', 'user')),
    project,
  );
  const rules: Omit<EffectiveSandbox, 'enabled' | 'failIfUnavailable'> = {
    exemptBy: exemptBy(managed, account.platform),
    allowedDomains: [],
    deniedDomains: [],
    allowRead: [],
    denyRead: [],
    allowWrite: [],
    denyWrite: [],
    values: new Map(),
    lists: new Map(),
    outside: [],
    dropped: [],
    managed,
  };

  const add = (entry: Entry): void => {
    const { origin, meaning } = entry;
    const path = pathRuleOf(entry, account, project);
    const domain =
      meaning && 'pattern' in meaning
        ? {
            domain: formatDomainPattern(meaning.pattern),
            pattern: meaning.pattern,
            // On macOS a star may stand anywhere in a deny, so less than the rounded pattern may be refused.
            partial: meaning.partial || (meaning.roundedUp === true && account.platform === 'macos'),
            origin,
          }
        : undefined;
    const drop = whyDropped(entry) ?? overridden(rules.values.get(origin.key)?.origin);
    const rule = path ?? domain;
    if (drop) return void rules.dropped.push({ ...drop, origin, ...(rule && { rule }) });
    if (entry.route && loosens(entry)) rules.outside.push({ route: entry.route, origin });
    if (path) rules[path.list].push(path);
    if (domain && meaning && 'pattern' in meaning) rules[meaning.list].push(domain);
    if (isListed(entry)) {
      const list = rules.lists.get(origin.key) ?? [];
      if (list.at(-1) !== origin) list.push(origin);
      rules.lists.set(origin.key, list);
    } else rules.values.set(origin.key, { value: entry.route ? origin.value : entry.value, origin });
  };
  const faulty = managed.inForce.flatMap(entriesOf).filter(({ fault }) => fault);
  [...managed.entries, ...faulty, ...entriesAt(sources, runtime, 'flag', 'local', 'project', 'user')].forEach(
    add,
  );
  const scrubs = scrubbedBy(rules, runtime, account.platform);
  if (valueOf(rules, 'sandbox.credentials.preset') !== 'none' && !scrubs) {
    rules.denyRead.push(...credentialStores().flatMap((entry) => pathRuleOf(entry, account, project) ?? []));
  }
  return {
    ...rules,
    enabled: valueOf(rules, 'sandbox.enabled') === true,
    failIfUnavailable: valueOf(rules, 'sandbox.failIfUnavailable') === true,
  };
}

/** The variable, where it makes the client build another sandbox: with no credential stores, and more to write in. */
export function scrubbedBy(
  { outside }: Pick<EffectiveSandbox, 'outside'>,
  runtime: Runtime,
  platform: Platform,
): Origin | undefined {
  const applies = runtime === 'claude-code' && platform !== 'macos';
  return applies ? outside.find(({ origin }) => origin.key === SCRUB)?.origin : undefined;
}

function overridden(by: Origin | undefined): Drop | undefined {
  return by && { effect: 'ignored', reason: `${by.file} overrides it`, by };
}

/** A scalar's value in force, or its default. */
export function valueOf({ values }: Pick<EffectiveSandbox, 'values'>, key: string): Json | undefined {
  return values.get(key)?.value ?? settingFor(key)?.default;
}
