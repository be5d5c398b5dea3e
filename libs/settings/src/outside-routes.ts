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
  /** The dotted keys that use it. Their values may be secrets, and are never reported. */
  keys: readonly string[];
  scopes: readonly Scope[];
  /**
   * `sandbox`: it gets a shell command, or part of one, out of the sandbox. Null: the client runs it beside
   * the sandbox by design, so it breaks no lock and is only listed.
   */
  lock: 'sandbox' | null;
  /** Closed when managed settings have all of these. Empty when nothing closes it. */
  closedBy: readonly Closer[];
  /** A managed value of `keys[0]` that closes the route and changes nothing else, where there is one. */
  pin?: Json;
  description: string;
}

const HOOKS_LOCK = { key: 'allowManagedHooksOnly', value: true };

function variable(name: string, description: string): OutsideRoute {
  const key = `env.${name}`;
  return {
    name: key,
    keys: [key],
    scopes: SCOPES,
    lock: 'sandbox',
    closedBy: [{ key }],
    pin: '',
    description,
  };
}

function beside(name: string, description: string, more: Partial<OutsideRoute> = {}): OutsideRoute {
  return { name, keys: [name], scopes: SCOPES, lock: null, closedBy: [{ key: name }], description, ...more };
}

export const OUTSIDE_ROUTES: readonly OutsideRoute[] = [
  variable('BASH_ENV', 'The shell that starts the sandbox runs this script first.'),
  beside('hooks', 'Hooks run outside the sandbox.', { closedBy: [HOOKS_LOCK] }),
  beside('mcpServers', 'MCP servers run outside the sandbox.', {
    keys: ['enableAllProjectMcpServers', 'enabledMcpjsonServers'],
    closedBy: [{ key: 'allowManagedMcpServersOnly', value: true }, { key: 'allowedMcpServers' }],
  }),
  beside('WebFetch', 'The WebFetch tool is not bound by the host list.', {
    keys: [],
    closedBy: [{ key: 'allowManagedPermissionRulesOnly', value: true }],
  }),
  beside('apiKeyHelper', 'The API key helper runs outside the sandbox.'),
  beside('statusLine', 'The status line command runs outside the sandbox.', { closedBy: [HOOKS_LOCK] }),
];
