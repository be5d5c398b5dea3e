import { DOMAIN_LOCK, READ_LOCK, strictestValueOf } from '@lockstep/settings';
import type { Platform } from '@lockstep/model';
import { entriesOf } from './entries.js';
import { isListed, type Entry } from './entry.js';
import { isDropInName, isUsers, type ManagedKind, type SettingsSource } from './source.js';

/** What the managed sources come to, by the client's rules for ranking them. */
export interface Managed {
  /** The sources that the client looks at on this platform, highest first. */
  consulted: SettingsSource[];
  /** Those that hold policy, by rank, shadowed or not. HKCU is among them only where it stands alone. */
  ranks: SettingsSource[][];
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
  const ranked = ranksOn(sources, platform);
  const present = ranked.filter((rank) => rank.some(holdsPolicy));
  const [top = [], ...lower] = present;
  const first = flatten(top);
  const steering = scalars(flatten(ranked.slice(0, ranked.indexOf(top) + 1).flat()));
  const behaviour = steering.get('managedSourcesBehavior');
  const merges = behaviour?.value === 'merge';
  const admin = lower.filter((rank) => rank[0]?.kind !== 'user-registry');
  const below = admin
    .map((rank) => (merges ? onPlatform(flatten(rank), platform) : flatten(rank)))
    .map((entries) => entries.filter(({ setting }) => setting?.takenFrom !== 'top'));

  const values = scalars(first);
  if (behaviour) values.set(behaviour.origin.key, behaviour);
  for (const [key, entry] of below.flatMap((entries) => [...scalars(entries)]))
    if (prevails(entry, values.get(key), merges)) values.set(key, entry);
  // A helper counts only where an administrator wrote it.
  if (isUsers(top[0]?.kind)) values.delete('policyHelper');

  // A locked allowlist is the union over the administrators' sources, shadowed or not.
  const joins = ({ meaning }: Entry): boolean =>
    merges ||
    (meaning?.list === 'allowedDomains' && values.get(DOMAIN_LOCK)?.value === true) ||
    (meaning?.list === 'allowRead' && values.get(READ_LOCK)?.value === true);
  const lists = [...first, ...below.flat().filter(joins)].filter(isListed);
  const counts = (source: SettingsSource): boolean =>
    top.includes(source) || (merges && source.kind !== 'user-registry');
  const holding = present.flat().filter(holdsPolicy);
  const consulted = ranked.flat();
  return {
    consulted,
    ranks: [top, ...admin].map((rank) => rank.filter(holdsPolicy)),
    inForce: holding.filter(counts),
    shadowed: holding.filter((source) => !counts(source)),
    entries: [...values.values(), ...lists],
    values,
    malformed: consulted.filter((source) => source.state === 'invalid').find(({ kind }) => !isUsers(kind)),
  };
}

/** Whether a scalar of a lower source counts, given what the higher ones have set. */
function prevails({ origin, setting, value }: Entry, higher: Entry | undefined, merges: boolean): boolean {
  const strictest = setting && strictestValueOf(setting);
  if (value === strictest && (merges || setting?.takenFrom === 'strictest')) return higher?.value !== value;
  if (higher) return false;
  // Variables are joined one by one, whether or not the sources merge.
  if (origin.key.startsWith('env.')) return true;
  // In a merge, only the highest source can give a restriction its loose value.
  return merges ? strictest === undefined : setting?.takenFrom === 'any';
}

/** A lower source whose `enabledPlatforms` leaves this platform out adds no sandbox setting to a merge. */
function onPlatform(entries: Entry[], platform: Platform): Entry[] {
  const lists = entries.filter(({ origin }) => origin.key === 'sandbox.enabledPlatforms');
  const isCovered = lists.length === 0 || lists.some(({ value }) => [value].flat().includes(platform));
  return isCovered ? entries : entries.filter(({ origin }) => !origin.key.startsWith('sandbox.'));
}

/** The base file and its drop-ins make one rank, in which the last name wins. */
function ranksOn(sources: readonly SettingsSource[], platform: Platform): SettingsSource[][] {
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
