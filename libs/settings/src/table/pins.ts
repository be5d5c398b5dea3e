import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { HELPER_KEYS, OUTSIDE_ROUTES } from '../outside-routes.js';

/** A key that hardening sets, unless the author did. */
export interface Pin {
  /** Signed into revisions: never rename one. */
  rule: string;
  key: string;
  value: Json;
  /** The switch that calls for it, or `strict` for that level. */
  cause: string;
  /** What stays possible without it, to follow "Otherwise". */
  otherwise: string;
  /** Any managed value does the job, so the author's own needs no warning. */
  anyValue?: boolean;
  /** Gives the value, where that depends on the policy. */
  valueFor?: (settings: JsonObject) => Json;
  /** Another spelling of the key, which the author may have used. */
  alias?: string;
}

export const MARKETPLACE_LIST = 'strictKnownMarketplaces';
export const SANDBOX = 'sandbox.enabled';
export const DOMAIN_LOCK = 'sandbox.network.allowManagedDomainsOnly';
export const READ_LOCK = 'sandbox.filesystem.allowManagedReadPathsOnly';

/** Where the policy's own marketplaces come from. A source's headers may hold a secret, and name no place. */
function ownMarketplaces({ extraKnownMarketplaces, additionalMarketplaces }: JsonObject): Json[] {
  const declared = extraKnownMarketplaces ?? additionalMarketplaces;
  return Object.values(isJsonObject(declared) ? declared : {})
    .map((entry) => valueAt(entry, ['source']))
    .filter(isJsonObject)
    .map(({ headers: _headers, headersHelper: _helper, ...place }) => place);
}

function pin(rule: string, key: string, value: Json, cause: string, otherwise: string): Pin {
  return { rule, key, value, cause, otherwise };
}

export const PINS: readonly Pin[] = [
  pin(
    'no-unsandboxed-retry',
    'sandbox.allowUnsandboxedCommands',
    false,
    SANDBOX,
    'a command can be retried outside the sandbox, after a prompt or in bypass mode',
  ),
  pin(
    'lock-excluded-commands',
    'sandbox.allowManagedExcludedCommandsOnly',
    true,
    SANDBOX,
    "a user's own excludedCommands run outside the sandbox",
  ),
  pin(
    'no-unix-sockets',
    'sandbox.network.allowAllUnixSockets',
    false,
    SANDBOX,
    "commands can be let at every Unix socket, Docker's included",
  ),
  pin(
    'no-nested-namespaces',
    'sandbox.allowNestedUserNamespaces',
    false,
    SANDBOX,
    'commands can be let to make user namespaces, and so get round denied paths',
  ),
  pin(
    'no-weaker-sandbox',
    'sandbox.enableWeakerNestedSandbox',
    false,
    SANDBOX,
    "commands can be shown the host's /proc",
  ),
  pin(
    'no-apple-events',
    'sandbox.allowAppleEvents',
    false,
    SANDBOX,
    'commands on macOS can be let to start applications, which are not sandboxed',
  ),
  pin(
    'keep-filesystem-rules',
    'sandbox.filesystem.disabled',
    false,
    SANDBOX,
    'every read and write rule can be dropped',
  ),
  ...OUTSIDE_ROUTES.flatMap(({ keys: [key], pin: value, description }) => {
    if (key === undefined || !key.startsWith('env.') || value === undefined) return [];
    const effect = description.charAt(0).toLowerCase() + description.slice(1).replace(/\.$/, '');
    return [pin(`close-route:${key}`, key, value, SANDBOX, `users can set ${key}: ${effect}`)];
  }),
  pin(
    'no-weaker-network',
    'sandbox.enableWeakerNetworkIsolation',
    false,
    DOMAIN_LOCK,
    "data can leave through macOS's certificate service",
  ),
  pin(
    'no-command-plugin-sources',
    'disableCommandPluginSources',
    true,
    SANDBOX,
    "a marketplace's own command runs, outside the sandbox, to fetch a plugin",
  ),
  {
    ...pin(
      'list-marketplaces',
      MARKETPLACE_LIST,
      [],
      'strict',
      "users' and projects' plugins start language servers, outside the sandbox",
    ),
    anyValue: true,
    valueFor: ownMarketplaces,
    alias: 'allowedMarketplaces',
  },
  pin(
    'lock-hooks',
    'allowManagedHooksOnly',
    true,
    'strict',
    "users' and projects' hooks run, and those with args do so outside the sandbox",
  ),
  pin(
    'lock-mcp-servers',
    'allowManagedMcpServersOnly',
    true,
    'strict',
    'users can allow MCP servers of their own, remote ones on any host included',
  ),
  {
    ...pin(
      'list-mcp-servers',
      'allowedMcpServers',
      [],
      'strict',
      'there is no list of MCP servers, so every one is allowed',
    ),
    anyValue: true,
  },
  ...HELPER_KEYS.map((key) => ({
    ...pin(
      'no-own-helpers',
      key,
      '',
      'strict',
      "a user's or a repository's own helper program runs, outside the sandbox",
    ),
    anyValue: true,
  })),
  pin(
    'lock-permission-rules',
    'allowManagedPermissionRulesOnly',
    true,
    'strict',
    "users' own rules let tools act without a prompt",
  ),
];
