import { SCOPES, type Scope } from './finding.js';
import type { Json } from './json.js';

/** A managed value that helps to close a route. Without `value`, any managed value of `key` does. */
export interface Closer {
  key: string;
  value?: Json;
}

/** A way for a lower scope to have code run, or a request made, outside the sandbox. */
export interface OutsideRoute {
  name: string;
  /** The dotted keys that use it; a final `*` stands for any ending. Their values are never reported. */
  keys: readonly string[];
  scopes: readonly Scope[];
  /**
   * `sandbox`: it gets code out of the sandbox with every shell command. Null: it runs beside the sandbox by the
   * client's design, as the user's own shell start-up files do, so it breaks no lock and is only listed.
   */
  lock: 'sandbox' | null;
  /** Closed when managed settings have all of these. Empty when nothing closes it without harm. */
  closedBy: readonly Closer[];
  /** A managed value that closes it alone. */
  orBy?: Closer;
  /** A managed value of `keys[0]` that closes the route and changes nothing else, where there is one. */
  pin?: Json;
  /** Values that run nothing of the user's own. */
  harmless?: RegExp;
  description: string;
}

const HOOKS_LOCK = { key: 'allowManagedHooksOnly', value: true };
const MCP_LOCK = [{ key: 'allowManagedMcpServersOnly', value: true }, { key: 'allowedMcpServers' }];
const AS_HOOKS = { closedBy: [HOOKS_LOCK], orBy: { key: 'disableAllHooks', value: true } };
const SYSTEM_SHELL = { harmless: /^(\/usr)?\/bin\/(ba|z)?sh$/ };
const USER_ONLY = { scopes: ['managed', 'flag', 'user'] } as const;

function route(name: string, description: string, more: Partial<OutsideRoute> = {}): OutsideRoute {
  const keys = more.keys ?? [name];
  return {
    name,
    keys,
    scopes: SCOPES,
    lock: null,
    closedBy: keys.map((key) => ({ key })),
    description,
    ...more,
  };
}

function variable(name: string, description: string, more: Partial<OutsideRoute> = {}): OutsideRoute {
  return route(`env.${name}`, description, { lock: 'sandbox', pin: '', ...more });
}

export const OUTSIDE_ROUTES: readonly OutsideRoute[] = [
  variable('BASH_ENV', 'The shell that starts the sandbox runs this script first.'),
  variable('LD_PRELOAD', 'The shell that starts the sandbox loads this library.'),
  variable('LD_AUDIT', 'The shell that starts the sandbox loads this library.'),
  variable('PS4', 'When tracing, the shell that starts the sandbox runs what this prompt holds.', {
    pin: '+ ',
    harmless: /^[^$`\\]*$/,
  }),
  variable('SHELL', 'This program is run as the shell that starts the sandbox.', SYSTEM_SHELL),
  variable('CLAUDE_CODE_SHELL', 'This program is run as the shell that starts the sandbox.', SYSTEM_SHELL),
  variable('CLAUDE_CODE_SHELL_PREFIX', 'This program wraps every hook, outside the sandbox.', {
    ...USER_ONLY,
    lock: null,
  }),
  variable('CLAUDE_CODE_SUBPROCESS_ENV_SCRUB', 'On Linux it lifts the built-in deny of credential stores.', {
    ...USER_ONLY,
    lock: null,
    harmless: /^(0|false)$/,
  }),
  route('env.BASH_FUNC_*', 'An exported function replaces a command in the shell that starts the sandbox.', {
    lock: 'sandbox',
    closedBy: [],
  }),
  route(
    'shellStartup',
    "The user's start-up files and search paths apply to the shell that starts the sandbox.",
    {
      keys: ['env.PATH', 'env.HOME', 'env.ZDOTDIR', 'env.LD_LIBRARY_PATH'],
      closedBy: [],
    },
  ),
  route('hooks', 'Hooks run outside the sandbox.', AS_HOOKS),
  route('mcpServers', 'MCP servers run outside the sandbox.', {
    keys: ['enableAllProjectMcpServers', 'enabledMcpjsonServers'],
    closedBy: MCP_LOCK,
  }),
  route('plugins', "Plugins' hooks and MCP servers run outside the sandbox.", {
    keys: ['enabledPlugins'],
    closedBy: [HOOKS_LOCK, ...MCP_LOCK],
  }),
  route('WebFetch', 'The WebFetch tool is not bound by the host list.', {
    keys: [],
    closedBy: [{ key: 'allowManagedPermissionRulesOnly', value: true }],
  }),
  route('apiKeyHelper', 'The API key helper runs outside the sandbox.'),
  route('signInHelpers', 'Helpers for cloud sign-in, proxies and headers run outside the sandbox.', {
    keys: [
      'awsAuthRefresh',
      'awsCredentialExport',
      'gcpAuthRefresh',
      'proxyAuthHelper',
      'otelHeadersHelper',
      'customHeadersHelper',
    ],
  }),
  route('statusLine', 'Status line and file suggestion commands run outside the sandbox.', {
    ...AS_HOOKS,
    keys: ['statusLine', 'subagentStatusLine', 'fileSuggestion'],
  }),
  route('processWrapper', "The launcher of the client's background processes runs outside the sandbox.", {
    keys: ['processWrapper', 'env.CLAUDE_CODE_PROCESS_WRAPPER'],
  }),
];
