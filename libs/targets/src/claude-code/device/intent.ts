import { mapLocks, type LockName } from '@lockstep/model';
import { coversCommand, DomainIndex, LOCK_SWITCHES } from '@lockstep/settings';
import { exemptBy } from '../rules/effective-sandbox.js';
import { entriesOf } from '../sources/entries.js';
import type { Entry } from '../sources/entry.js';
import { resolveManaged, type Managed } from '../sources/managed.js';
import { policySource, type SettingsSource } from '../sources/source.js';
import type { DeviceSnapshot } from './snapshot.js';

/** What the administrator meant: the verified policy, or else all that any managed source says. */
export interface Intent {
  entries: Entry[];
  /** The entry that asks for each lock, if one does. */
  asks: Record<LockName, Entry | undefined>;
  /** Whether this platform is left out of `enabledPlatforms`. */
  exempt: boolean;
  /** Whether the entry is one of the intended ones, or allows no host or command that they do not. */
  includes(entry: Entry): boolean;
}

export function intentOf({ policy, platform }: DeviceSnapshot, managed: Managed): Intent {
  if (policy) {
    const alone = resolveManaged([policySource(policy.settings, policy.file)], platform);
    return intending(alone.entries, exemptBy(alone, platform).length > 0);
  }
  const entries = managed.consulted.map(asMeant).flatMap(entriesOf);
  return intending(entries, exemptBy(managed, platform).length > 0);
}

/** A file that the client cannot read still shows what the administrator intended. */
function asMeant(source: SettingsSource): SettingsSource {
  return source.state === 'unreadable' && source.settings
    ? policySource(source.settings, source.file)
    : source;
}

const identities = new WeakMap<Entry, string>();

/** Equal for entries that say the same, whichever file they are in. */
export function identityOf(entry: Entry): string {
  const identity = identities.get(entry) ?? JSON.stringify([entry.origin.key, entry.value]);
  identities.set(entry, identity);
  return identity;
}

function intending(entries: Entry[], exempt: boolean): Intent {
  const own = new Set(entries.map(identityOf));
  const domains = new DomainIndex<Entry>();
  const commands: string[] = [];
  for (const entry of entries) {
    const { meaning, origin, value } = entry;
    if (meaning?.list === 'allowedDomains' && !meaning.partial) domains.add(meaning.pattern, entry);
    if (origin.key === 'sandbox.excludedCommands' && typeof value === 'string') commands.push(value);
  }
  return {
    entries,
    exempt,
    asks: mapLocks((lock) =>
      entries.find(({ origin, value }) => origin.key === LOCK_SWITCHES[lock] && value === true),
    ),
    includes(entry) {
      const { meaning, origin, value } = entry;
      // The same path means another place in another scope.
      if (origin.scope === 'managed' && own.has(identityOf(entry))) return true;
      if (meaning?.list === 'allowedDomains') return domains.covering(meaning.pattern).length > 0;
      if (origin.key !== 'sandbox.excludedCommands' || typeof value !== 'string') return false;
      return commands.some((command) => coversCommand(command, value));
    },
  };
}
