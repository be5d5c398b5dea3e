// What the client makes of wrong types in a managed file, which it repairs value by value.
import { isJsonObject, settingFor, valueAt } from '@lockstep/settings';
import type { Entry } from './entry.js';
import type { ReadSource } from './source.js';

/** Seen to take their strict value. Any other switch is dropped. */
const FAIL_CLOSED = new Set([
  'sandbox.enabled',
  'sandbox.allowUnsandboxedCommands',
  'sandbox.allowManagedExcludedCommandsOnly',
  'sandbox.network.allowManagedDomainsOnly',
  'sandbox.network.allowAllUnixSockets',
  'sandbox.filesystem.allowManagedReadPathsOnly',
]);

/** A group that is no object turns its lock on, and a faulty deny list costs the same file its allow lists. */
const GROUPS = [
  { name: 'network', lock: 'allowManagedDomainsOnly', denies: ['deniedDomains'], allows: ['allowedDomains'] },
  {
    name: 'filesystem',
    lock: 'allowManagedReadPathsOnly',
    denies: ['denyRead', 'denyWrite', 'deny'],
    allows: ['allowRead', 'allowWrite', 'allow'],
  },
];

export function mendManaged({ scope, file, settings }: ReadSource, found: readonly Entry[]): Entry[] {
  let entries = found.map(mendSwitch);
  for (const { name, lock, denies, allows } of GROUPS) {
    const key = `sandbox.${name}`;
    const among = (names: string[], { origin }: Entry): boolean =>
      names.some((each) => origin.key === `${key}.${each}`);
    const faulty = entries.find((entry) => entry.mistyped && among(denies, entry));
    if (faulty) {
      const fault = `${faulty.origin.key} in the same file has a wrong type`;
      entries = entries.map((entry) => (among(allows, entry) ? { ...entry, fault } : entry));
    }
    const [group, setting] = [valueAt(settings, ['sandbox', name]) ?? null, settingFor(`${key}.${lock}`)];
    if (setting && group !== null && !isJsonObject(group)) {
      entries.push({ origin: { scope, file, key: setting.key, value: true }, value: true, setting });
    }
  }
  return entries;
}

function mendSwitch(entry: Entry): Entry {
  const { origin, setting, value } = entry;
  if (!entry.mistyped || setting?.kind !== 'boolean' || !setting.key.startsWith('sandbox.')) return entry;
  if (value === 'true' || value === 'false') return { origin, setting, value: value === 'true' };
  return FAIL_CLOSED.has(setting.key) ? { origin, setting, value: setting.widens === 'false' } : entry;
}
