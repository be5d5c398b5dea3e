import { DOMAIN_LOCK, READ_LOCK } from '@lockstep/settings';
import type { Platform } from '@lockstep/model';
import { entriesOf } from './entries.js';
import { isListed, type Entry } from './entry.js';
import { isDropInName, isUsers, type ManagedKind, type SettingsSource } from './source.js';

/** What the managed sources come to, by the client's rules for ranking them. */
export interface Managed {
  /** The sources that the client looks at on this platform, highest first. */
  consulted: SettingsSource[];
  /** Those that hold policy and are in force. */
  inForce: SettingsSource[];
  /** Those that hold policy and lose to `inForce`. */
  shadowed: SettingsSource[];
  /** Every list entry and each winning scalar, highest first. */
  entries: Entry[];
  /** The winning scalars, by key. */
  values: Map<string, Entry>;
  /** A malformed source, over which the client refuses to start. */
  malformed: (SettingsSource & { state: 'invalid' }) | undefined;
}

/** Keys that steer the choice of a source, and so do not make it one that holds policy. */
const STEERING = new Set(['$schema', 'managedSourcesBehavior', 'wslInheritsWindowsSettings']);

export function resolveManaged(sources: readonly SettingsSource[], platform: Platform): Managed {
  const ranked = ranks(sources, platform);
  const present = ranked.filter((rank) => rank.some(holdsPolicy));
  const [top = [], ...lower] = present;
  const admin = lower.filter((rank) => rank[0]?.kind !== 'user-registry').map(flatten);
  const first = flatten(top);
  const steering = ranked.slice(0, ranked.indexOf(top) + 1).flat();
  const merges = scalars(flatten(steering)).get('managedSourcesBehavior')?.value === 'merge';

  const values = scalars(merges ? [first, ...admin].flat() : first);
  for (const [key, entry] of admin.flatMap((rank) => [...scalars(rank)])) {
    const strictestWins = merges ? /(^|\.)allowManaged/.test(key) : key === DOMAIN_LOCK || key === READ_LOCK;
    if (strictestWins && entry.value === true && values.get(key)?.value !== true) values.set(key, entry);
  }
  // A helper counts only in the highest source, and only where an administrator wrote it.
  const helper = values.get('policyHelper');
  if (helper && (isUsers(top[0]?.kind) || !first.includes(helper))) values.delete('policyHelper');

  // A locked allowlist is the union over the administrators' sources, shadowed or not.
  const joins = ({ meaning }: Entry): boolean =>
    merges ||
    (meaning?.list === 'allowedDomains' && values.get(DOMAIN_LOCK)?.value === true) ||
    (meaning?.list === 'allowRead' && values.get(READ_LOCK)?.value === true);
  const lists = [...first, ...admin.flat().filter(joins)].filter(isListed);
  const counts = (source: SettingsSource): boolean =>
    top.includes(source) || (merges && source.kind !== 'user-registry');
  const holding = present.flat().filter(holdsPolicy);
  const consulted = ranked.flat();
  return {
    consulted,
    inForce: holding.filter(counts),
    shadowed: holding.filter((source) => !counts(source)),
    entries: [...values.values(), ...lists],
    values,
    malformed: consulted.filter((source) => source.state === 'invalid').find(({ kind }) => !isUsers(kind)),
  };
}

/** The base file and its drop-ins make one rank, in which the last name wins. */
function ranks(sources: readonly SettingsSource[], platform: Platform): SettingsSource[][] {
  const of = (kind: ManagedKind, windows = false): SettingsSource[] =>
    sources.filter((source) => {
      const onWindowsSide = platform === 'wsl' && (source.windows === true || /policy|registry/.test(kind));
      return source.scope === 'managed' && (source.kind ?? 'file') === kind && onWindowsSide === windows;
    });
  const files = (windows = false): SettingsSource[] => [
    ...of('drop-in', windows)
      .filter(({ file }) =>
        isDropInName(file.split(platform === 'windows' || windows ? /[\\/]/ : '/').at(-1) ?? ''),
      )
      .sort((a, b) => (a.file < b.file ? 1 : -1)),
    ...of('file', windows),
  ];
  if (platform === 'macos') return [of('remote'), of('os-policy'), files()];
  if (platform === 'windows') return [of('remote'), of('os-policy'), files(), of('user-registry')];

  const inherits = (rank: SettingsSource[]): boolean =>
    scalars(flatten(rank)).get('wslInheritsWindowsSettings')?.value === true;
  const [windows, registry] = [[of('os-policy', true), files(true)], of('user-registry', true)];
  if (!windows.some(inherits)) return [of('remote'), files()];
  return [of('remote'), ...windows, files(), inherits(registry) ? registry : []];
}

function holdsPolicy(source: SettingsSource): boolean {
  if (source.state !== 'read') return false;
  return Object.entries(source.settings).some(([key, value]) => value !== null && !STEERING.has(key));
}

function flatten(rank: readonly SettingsSource[]): Entry[] {
  return rank.flatMap(entriesOf).filter((entry) => !entry.fault);
}

/** The first value of each scalar. */
export function scalars(entries: readonly Entry[]): Map<string, Entry> {
  const values = new Map<string, Entry>();
  for (const entry of entries) {
    if (!isListed(entry) && !entry.fault && !values.has(entry.origin.key))
      values.set(entry.origin.key, entry);
  }
  return values;
}
