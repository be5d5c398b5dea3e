// The ways round the locks that extensions and a project's variables leave open, whether or not anyone uses them.
import { valueAt, type LockName } from '@lockstep/model';
import { CONFINING, handlersIn, HELPER_KEYS, STATUS_LINE_KEYS } from '@lockstep/settings';
import { programOf } from './declared.js';
import type { ExtensionJudge } from './judge.js';

/** A way round some locks that is neither confined nor closed. While one is open, a lock is at best `observed`. */
export interface OpenRoute {
  /** The key that would use it, or its name in a few words. */
  key: string;
  locks: LockName[];
  /** What closes it, as a sentence. */
  remedy: string;
}

/** Something that runs outside the sandbox because the policy or the person at the keyboard says so. It breaks no lock. */
export interface Outside {
  name: string;
  description: string;
}

export const LAUNCHER_ROUTE = 'extensions.confine';

export function extensionRoutes({ restrictions, obstacle, webFetchObstacle }: ExtensionJudge): OpenRoute[] {
  const open = (isOpen: boolean, key: string, remedy: string, locks: LockName[] = CONFINING): OpenRoute[] =>
    isOpen ? [{ key, locks, remedy }] : [];
  const isConfinable = (server: Parameters<typeof valueAt>[0]): boolean =>
    !obstacle && valueAt(server, ['serverCommand']) !== undefined;
  const strict = 'Use hardening: strict, or set';
  return [
    ...(obstacle ? open(true, LAUNCHER_ROUTE, `${obstacle.reason} ${obstacle.fix}`) : []),
    ...open(
      !restrictions.hookLock,
      obstacle ? 'hooks' : 'hooks with args',
      `${strict} allowManagedHooksOnly to true.`,
    ),
    ...open(
      !restrictions.allowedServers?.every(isConfinable),
      obstacle ? 'MCP servers' : 'remote MCP servers',
      `${strict} allowManagedMcpServersOnly to true, with only serverCommand entries in allowedMcpServers.`,
    ),
    ...open(
      restrictions.marketplaces?.length !== 0,
      "plugins' language servers",
      `${strict} strictKnownMarketplaces to [].`,
    ),
    ...open(
      HELPER_KEYS.some((key) => restrictions.value(key) === undefined),
      "a project's helpers",
      `${strict} apiKeyHelper and each other sign-in helper.`,
    ),
    ...open(
      webFetchObstacle !== undefined && restrictions.value('allowManagedPermissionRulesOnly') !== true,
      'WebFetch',
      webFetchObstacle?.fix ?? '',
      ['domains'],
    ),
    ...open(
      true,
      "a project's env",
      "No managed setting makes the client ignore a project's variables. The scan finds those that break a lock.",
    ),
  ];
}

/** What runs outside the sandbox because the policy, or the person at the keyboard, says so. Programs only. */
export function extensionsOutside({ policy, restrictions }: ExtensionJudge): Outside[] {
  const { settings = {}, extensions, launcher } = policy ?? {};
  const launcherPath = launcher && 'program' in launcher ? launcher.program : undefined;
  const own = [
    ...handlersIn(settings.hooks).map(({ handler }) => handler.command),
    ...STATUS_LINE_KEYS.map((key) => valueAt(settings, [key, 'command'])),
  ].filter((command) => typeof command === 'string' && command !== launcherPath) as string[];
  const listed = (name: string, lead: string, items: readonly (string | null)[] = []): Outside[] => {
    const names = [...new Set(items.map((item) => item ?? 'a command'))];
    return names.length > 0 ? [{ name, description: `${lead}: ${names.join(', ')}.` }] : [];
  };
  const plugins = Object.entries(restrictions.value('enabledPlugins') ?? {}).filter(([, on]) => on === true);
  const ownHelpers = HELPER_KEYS.filter((key) => restrictions.value(key) !== '');
  return [
    ...listed('hooks', "The policy's own hooks and status lines run as they are", own.map(programOf)),
    ...listed(
      'extensions.unconfined',
      'The policy lets these run as they are',
      extensions?.unconfined?.map(programOf),
    ),
    ...listed(
      'extensions.mcpServers',
      'Servers that the policy names also reach',
      extensions?.mcpServers?.flatMap(({ allowedDomains }) => allowedDomains),
    ),
    ...listed('extensions.webFetch', 'The WebFetch tool also reaches', extensions?.webFetch),
    ...listed(
      'plugins',
      "The language servers and modules of the policy's plugins run as they are",
      plugins.map(([name]) => name),
    ),
    ...listed('signInHelpers', "A user's or the policy's own helpers run outside the sandbox", ownHelpers),
  ];
}
