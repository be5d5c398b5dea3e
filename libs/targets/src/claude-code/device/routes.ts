// The ways round the locks that managed settings leave open, and what the policy itself runs outside the sandbox.
import { LOCK_NAMES } from '@lockstep/model';
import {
  CONFINING,
  OUTSIDE_ROUTES,
  settingFor,
  SETTINGS,
  strictestValueOf,
  type Setting,
} from '@lockstep/settings';
import { extensionRoutes, extensionsOutside, type OpenRoute, type Outside } from '../extensions/routes.js';
import { readAccess } from '../rules/access.js';
import { isUsable, pathRuleOf } from '../rules/path-rules.js';
import { loosens } from '../sources/entry.js';
import { ANY_PROJECT } from './local-overrides.js';
import type { UserContext } from './user-context.js';
import { writeRoutes } from './write-grants.js';

const orderOf = ({ pin, lockedBy }: Setting): number => pin?.order ?? (lockedBy ? 0 : SETTINGS.length);
/** In the order in which hardening closes them. Those that nothing closes come last. */
const OPENERS = SETTINGS.filter(({ opensRoute }) => opensRoute).sort((a, b) => orderOf(a) - orderOf(b));

const REMOTE_CACHE: OpenRoute = {
  key: 'the cache of server-managed settings',
  locks: [...LOCK_NAMES],
  remedy: 'Its user can edit it until the next fetch. The scan judges what it holds.',
};

export function openRoutes(context: UserContext): OpenRoute[] {
  const { managed, pinned, platform } = context.gates;
  const switches = OPENERS.flatMap((setting) => {
    const { key, lockedBy, platforms, opensRoute = [] } = setting;
    const closer = settingFor(lockedBy ?? key) ?? setting;
    const value = strictestValueOf(closer);
    const closed = value !== undefined && managed.values.get(closer.key)?.value === value;
    if (closed || platforms?.includes(platform) === false) return [];
    const remedy =
      value === undefined
        ? "No managed setting keeps users from adding to it. The scan finds entries beyond the policy's."
        : `Set ${closer.key} to ${JSON.stringify(value)}.`;
    return [{ key, locks: [...opensRoute], remedy }];
  });
  const variables = OUTSIDE_ROUTES.filter(
    (route) => route.lock && route.pin !== undefined && !pinned.has(route.name),
  ).map(({ name, pin }) => ({
    key: name,
    locks: CONFINING,
    remedy: `Set ${name} to ${JSON.stringify(pin)}.`,
  }));
  const soft = reopenable(context);
  const remedy = `List ${soft.slice(0, 3).join(', ')}${soft.length > 3 ? ` and ${soft.length - 3} more` : ''} in sandbox.credentials.files with mode "deny". That does not suit a folder that holds projects or exceptions.`;
  const grants: OpenRoute[] =
    soft.length > 0 ? [{ key: 'sandbox.filesystem.allowWrite', locks: ['readPaths'], remedy }] : [];
  const cache: OpenRoute[] = managed.inForce.some(({ kind }) => kind === 'remote') ? [REMOTE_CACHE] : [];
  return [
    ...cache,
    ...switches,
    ...variables,
    ...grants,
    ...extensionRoutes(context.extensions),
    ...writeRoutes(context),
  ]
    .map((route) => ({ ...route, locks: route.locks.filter((lock) => context.intent.asks[lock]) }))
    .filter(({ locks }) => locks.length > 0);
}

/** The intended denies that a user's write grant or working folder would reopen, as written. */
function reopenable({ intent, gates }: UserContext): string[] {
  const inForce = gates.managedPaths(ANY_PROJECT);
  const sealed = (rules: ReturnType<typeof inForce>): boolean => readAccess(rules).deny?.hold === 'sealed';
  const paths = intent.entries.flatMap((entry) => {
    const { meaning } = entry;
    const rule = meaning?.list === 'denyRead' ? pathRuleOf(entry, gates, ANY_PROJECT) : undefined;
    if (!rule || !isUsable(rule, gates.platform) || rule.hold === 'masked' || meaning?.list !== 'denyRead')
      return [];
    // A sealed glob matches its own spelling.
    return rule.hold === 'sealed' || sealed(inForce(rule.path)) ? [] : [meaning.text];
  });
  return [...new Set(paths)];
}

export function outsideOf({ gates: { managed, pinned }, extensions }: UserContext): Outside[] {
  const isSet = (key: string): boolean => {
    const entry = pinned.get(key);
    return entry !== undefined && loosens(entry);
  };
  const routes = OUTSIDE_ROUTES.filter(
    ({ lock, name, listedWhenSet }) => !lock && (listedWhenSet ? isSet(name) : !pinned.has(name)),
  );
  const excluded = managed.entries.flatMap(({ origin, value }) =>
    origin.key === 'sandbox.excludedCommands' && typeof value === 'string' ? [value] : [],
  );
  const own = {
    name: 'sandbox.excludedCommands',
    description: `Managed settings exclude: ${excluded.join(', ')}.`,
  };
  return [
    ...(excluded.length > 0 ? [own] : []),
    ...extensionsOutside(extensions),
    ...routes.map(({ name, description }) => ({ name, description })),
  ];
}
