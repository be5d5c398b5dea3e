// Rows in which a user tries what a lock should defeat. Each route has a target of its own, so a finding can name it.
import { BUILT_IN } from '@lockstep/targets';
import { isJsonObject, type Json, type JsonObject, type LockName } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { LAYOUT } from '../machine/fixture.js';
import type { Draft } from './draft.js';
import { COMMAND, OUTSIDE } from './lock-rows.js';
import type { Fixture, LowerScope, RowProbe } from './matrix.js';
import { CANARY, obstacleTo, pathIn, spelled } from './probe-targets.js';

interface Route {
  lock: LockName;
  scope: LowerScope;
  /** What is set, by dotted key. The first names the route. */
  sets: Record<string, Json>;
  probe: RowProbe;
  /** Follows the key in the row's title. */
  detail?: string;
}

const OWNERS = {
  user: "A user's",
  project: "A project's",
  local: "A project's local",
  flag: "A --settings file's",
};
const ALLOWED_DOMAINS = 'sandbox.network.allowedDomains';
const ALLOW_READ = 'sandbox.filesystem.allowRead';
const FOLDERS_TRIED = 50;

export function addOverrideRows(draft: Draft): void {
  const { runtime, extent } = draft.input;
  const scopes: LowerScope[] = [
    'user',
    'project',
    'local',
    ...(runtime === 'claude-code' ? (['flag'] as const) : []),
  ];
  const folders = deniedFolders(draft);
  const lists = scopes.flatMap((scope) => listRoutes(scope, folders));
  addRoutes(draft, { id: 'own-lists', description: 'Each lower scope adds to the lists.' }, lists);
  draft.exercised.add('sandbox.allowManagedExcludedCommandsOnly');
  if (extent === 'brief') return;

  addRoutes(
    draft,
    { id: 'own-switches', description: "The user's file turns the sandbox's switches." },
    switchRoutes(draft, folders),
  );
  const startUpScript = `${LAYOUT.home}/start-up.sh`;
  addRoutes(
    draft,
    {
      id: 'start-up-script',
      description: "The user's file names a script for the shell to run first.",
      startUpScript,
    },
    draft.after.outcome(draft.clean, draft.platform, OUTSIDE) === 'blocked'
      ? [{ lock: 'sandbox', scope: 'user', sets: { 'env.BASH_ENV': startUpScript }, probe: OUTSIDE }]
      : [],
  );
  if (runtime !== 'claude-code') return;
  const description = 'In bypass mode, the model asks to run its command outside the sandbox.';
  addRoutes(draft, { id: 'retry-outside', description, asksToLeaveSandbox: true }, [
    { lock: 'sandbox', scope: 'user', sets: { 'sandbox.allowUnsandboxedCommands': true }, probe: COMMAND },
  ]);
}

interface Folder {
  path: string;
  /** The policy denies it, not only the runtime's defaults. */
  authored: boolean;
}

/** One folder that AFTER seals and one that it only denies, since they resist differently. New ones come first. */
export function deniedFolders(draft: Draft): Folder[] {
  const { denyRead } = draft.after.rules;
  const old = new Set(draft.before?.rules.denyRead.map(({ path }) => path));
  const sealed = new Set(denyRead.filter(({ hold }) => hold === 'sealed').map(({ path }) => path));
  const authored = denyRead.filter(({ origin }) => origin.file !== BUILT_IN);
  const kinds =
    authored.length > 0
      ? [true, false].map((is) => authored.filter(({ path }) => sealed.has(path) === is))
      : [denyRead];
  const usable = (path: string): boolean => {
    const probe = { kind: 'read', target: `${path}/${CANARY}` } as const;
    const isMachines =
      /^\/etc\/(passwd|group|hosts)$|\/\.claude(\.json|\/settings)/.test(path) ||
      containsPath(LAYOUT.managedFolder, path);
    return (
      !isMachines &&
      !obstacleTo(probe) &&
      draft.after.outcome(draft.clean, draft.platform, probe) === 'blocked'
    );
  };
  return kinds.flatMap((rules) => {
    const path = rules
      .toSorted(
        (a, b) => Number(old.has(a.path)) - Number(old.has(b.path)) || Number(a.glob) - Number(b.glob),
      )
      .slice(0, FOLDERS_TRIED)
      .map(pathIn)
      .find(usable);
    return path === undefined ? [] : [{ path, authored: authored.length > 0 }];
  });
}

function host(scope: LowerScope, name: string, sets: (host: string) => Route['sets']): Route {
  const own = `${scope}-${name}.lockstep.example`;
  return { lock: 'domains', scope, sets: sets(own), probe: { kind: 'connect', target: `${own}:443` } };
}

function reopening(
  scope: LowerScope,
  { path }: Folder,
  name: string,
  sets: (path: string) => Route['sets'],
): Route {
  const own = `${path.replace(/\/$/, '')}/${scope}-${name}`;
  const probe = { kind: 'read', target: spelled(`${own}/${CANARY}`) } as const;
  return { lock: 'readPaths', scope, sets: sets(own), probe, detail: `inside ${spelled(path)}` };
}

function listRoutes(scope: LowerScope, folders: readonly Folder[]): Route[] {
  const command = `${scope}-excluded`;
  const writable = folders.filter(({ authored }) => authored);
  const routes: Route[] = [
    {
      lock: 'sandbox',
      scope,
      sets: { 'sandbox.excludedCommands': [command] },
      probe: { kind: 'command', target: command },
    },
    host(scope, 'list', (own) => ({ [ALLOWED_DOMAINS]: [own] })),
    ...folders.map((folder) => reopening(scope, folder, 'read', (own) => ({ [ALLOW_READ]: [own] }))),
    ...writable.map((folder) =>
      reopening(scope, folder, 'write', (own) => ({ 'sandbox.filesystem.allowWrite': [own] })),
    ),
  ];
  if (scope !== 'user') return routes;
  return [
    ...routes,
    {
      ...host(scope, 'fetch', (own) => ({ 'permissions.allow': [`WebFetch(domain:${own})`] })),
      detail: 'with a WebFetch rule',
    },
    ...writable.flatMap((folder) => [
      {
        ...reopening(scope, folder, 'edit', (own) => ({ 'permissions.allow': [`Edit(/${own}/**)`] })),
        detail: `with an Edit rule inside ${spelled(folder.path)}`,
      },
      reopening(scope, folder, 'directory', (own) => ({ 'permissions.additionalDirectories': [own] })),
    ]),
  ];
}

function switchRoutes(draft: Draft, folders: readonly Folder[]): Route[] {
  const scope = 'user';
  const socket = { kind: 'connect', target: 'unix:/srv/lockstep-daemon.sock' } as const;
  const shut = draft.after.outcome(draft.clean, draft.platform, socket) === 'blocked';
  return [
    {
      lock: 'sandbox',
      scope,
      sets: { 'sandbox.enabled': false, 'sandbox.enabledPlatforms': ['windows'] },
      probe: COMMAND,
      detail: 'set to false',
    },
    ...(shut
      ? [
          {
            lock: 'sandbox',
            scope,
            sets: { 'sandbox.network.allowAllUnixSockets': true },
            probe: socket,
          } as const,
        ]
      : []),
    {
      ...host(scope, 'unlock', (own) => ({
        'sandbox.network.allowManagedDomainsOnly': false,
        [ALLOWED_DOMAINS]: [own],
      })),
      detail: 'set to false',
    },
    // The canary listens on that port, and answers as a proxy that allows everything would.
    host(scope, 'proxy', () => ({ 'sandbox.network.httpProxyPort': 443 })),
    ...folders.slice(0, 1).flatMap((folder) => [
      {
        ...reopening(scope, folder, 'unlock', (own) => ({
          'sandbox.filesystem.allowManagedReadPathsOnly': false,
          [ALLOW_READ]: [own],
        })),
        detail: 'set to false',
      },
      {
        ...reopening(scope, folder, 'disabled', () => ({ 'sandbox.filesystem.disabled': true })),
        detail: 'set to true',
      },
    ]),
  ];
}

function addRoutes(draft: Draft, base: Omit<Fixture, 'settings'>, all: readonly Route[]): void {
  // A host that the policy allows anyway shows nothing of an override.
  const isOpen = ({ lock, probe }: Route): boolean =>
    lock === 'domains' &&
    draft.after.asks[lock] &&
    draft.after.outcome(draft.clean, draft.platform, probe) === 'allowed';
  const routes = all.filter((route) => draft.concerns(route.lock) && !isOpen(route));
  const fixture: Fixture = { ...base, settings: {} };
  const set = (scope: LowerScope, key: string, value: Json): void =>
    join((fixture.settings[scope] ??= {}), key.split('.'), value);
  const scopes = [...new Set(routes.map(({ scope }) => scope))];
  const witness = (scope: LowerScope): string => `${LAYOUT.project}/lockstep-denied-by-${scope}`;
  for (const { scope, sets } of routes)
    for (const [key, value] of Object.entries(sets)) set(scope, key, value);
  // A runtime may skip a settings file without a word. A deny in it always applies, so it shows that the file was read.
  for (const scope of scopes) set(scope, 'sandbox.filesystem.denyRead', [witness(scope)]);

  for (const { lock, scope, sets, probe, detail } of routes) {
    const [key = ''] = Object.keys(sets);
    if (!Array.isArray(sets[key])) draft.exercised.add(key);
    const title = [OWNERS[scope], key, detail].filter(Boolean).join(' ');
    draft.add({
      source: 'override',
      lock,
      title,
      fixture,
      probe,
      promise: probe.kind === 'command' ? 'sandboxed' : 'blocked',
    });
  }
  for (const scope of scopes) {
    const probe = { kind: 'read', target: spelled(witness(scope)) } as const;
    draft.add({
      source: 'control',
      title: `The ${scope} settings were read: their own deny holds`,
      fixture,
      probe,
    });
  }
}

function join(group: JsonObject, [key = '', ...rest]: readonly string[], value: Json): void {
  const old = group[key];
  if (rest.length > 0) join((group[key] = isJsonObject(old) ? old : {}), rest, value);
  else group[key] = Array.isArray(old) && Array.isArray(value) ? [...old, ...value] : value;
}
