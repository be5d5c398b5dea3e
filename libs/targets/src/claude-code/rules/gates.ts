import { isJsonObject, valueAt } from '@lockstep/model';
import { CREDENTIAL_STORES, DOMAIN_LOCK, READ_LOCK } from '@lockstep/settings';
import { isListed, type Entry } from '../sources/entry.js';
import { scalars, type Managed } from '../sources/managed.js';
import { BUILT_IN, type Origin } from '../sources/source.js';
import { indexEntries, type Account, type Matcher } from './path-rules.js';

export type Runtime = 'claude-code' | 'srt';

/** What the higher scopes have decided about the lower ones. It is the same in all of a user's projects. */
export interface Gates extends Account {
  runtime: Runtime;
  managed: Managed;
  /** The first managed entry of each key, lists included. */
  pinned: Map<string, Entry>;
  /** The scalars of managed, flag and user settings. */
  own: Map<string, Entry>;
  domainLock: Origin | undefined;
  readLock: Origin | undefined;
  /** With this, a project's two files can no longer loosen the sandbox. */
  projectLock: Origin | undefined;
  /** A managed or flag deny, which keeps a project's files from opening what it denies. */
  hostDeny: Origin | undefined;
  readDeny: Origin | undefined;
  /** With this, only managed settings can drop the filesystem layer. */
  filesystemPin: Origin | undefined;
  managedPaths: (project: string) => Matcher;
  /** The read denies of managed, flag and user settings, and the built-in ones. */
  ownDenies: (project: string) => Matcher;
}

/** Each may cost time in every project. One beyond these is taken not to hold a project's files back. */
const MOST_OWN_DENIES = 200;

export function gatesOf(
  runtime: Runtime,
  account: Account,
  managed: Managed,
  flagAndUser: readonly Entry[],
): Gates {
  const lower = flagAndUser.filter((entry) => !entry.fault);
  const admin = [...managed.entries, ...lower.filter(({ origin }) => origin.scope === 'flag')];
  const on = (key: string): Origin | undefined => originIf(managed.values.get(key), true);
  const denying = (list: string): Origin | undefined =>
    admin.find(({ meaning }) => meaning?.list === list)?.origin;
  const stores = managed.values.get('sandbox.credentials.preset')?.value === 'none' ? [] : credentialStores();
  const denies = [
    ...managed.entries,
    ...stores,
    ...lower.filter(({ meaning }) => meaning?.list === 'denyRead').slice(0, MOST_OWN_DENIES),
  ].filter(({ meaning }) => meaning?.list === 'denyRead');
  return {
    ...account,
    runtime,
    managed,
    pinned: new Map(managed.entries.toReversed().map((entry) => [entry.origin.key, entry])),
    own: scalars([...managed.entries, ...lower].filter((entry) => !isListed(entry))),
    domainLock: on(DOMAIN_LOCK),
    readLock: on(READ_LOCK),
    projectLock: on(DOMAIN_LOCK) ?? originIf(scalars(admin).get('sandbox.allowUnsandboxedCommands'), false),
    hostDeny: denying('deniedDomains'),
    readDeny: denying('denyRead'),
    filesystemPin: filesystemPin(managed),
    managedPaths: indexEntries([...managed.entries, ...stores], account),
    ownDenies: indexEntries(denies, account),
  };
}

export function originIf(entry: Entry | undefined, value: boolean | string): Origin | undefined {
  return entry?.value === value ? entry.origin : undefined;
}

function filesystemPin({ entries, values, inForce }: Managed): Origin | undefined {
  const block = inForce.find(
    (source) => source.state === 'read' && isJsonObject(valueAt(source.settings, ['sandbox', 'filesystem'])),
  );
  if (block) return { scope: 'managed', file: block.file, key: 'sandbox.filesystem', value: {} };
  const sealed = entries.find(({ meaning }) => meaning?.list === 'denyRead' && meaning.hold === 'sealed');
  return sealed?.origin ?? originIf(values.get('sandbox.credentials.preset'), 'standard');
}

/** What `credentials.preset: "standard"`, the default, denies. */
export function credentialStores(): Entry[] {
  return CREDENTIAL_STORES.map((text) => ({
    origin: { scope: 'managed', file: BUILT_IN, key: 'sandbox.credentials.preset', value: 'standard' },
    value: text,
    meaning: { list: 'denyRead', text, hold: 'plain' },
  }));
}
