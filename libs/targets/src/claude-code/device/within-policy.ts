// Entries that would break a lock, except that they lead only where the policy itself does.
import { posix } from 'node:path';
import { containsPath, matchesWildcard, PROXY_KEYS } from '@lockstep/settings';
import { endpointOfUrl } from '../extensions/declared.js';
import type { Entry } from '../sources/entry.js';
import type { UserContext } from './user-context.js';

export function isWithinPolicy({ origin: { key }, value }: Entry, context: UserContext): boolean {
  if (typeof value !== 'string') return false;
  const { intent, extensions } = context;
  const policyHas = (keys: readonly string[], covers: (own: string) => boolean): boolean =>
    intent.entries.some(
      ({ origin, value: own }) => keys.includes(origin.key) && typeof own === 'string' && covers(own),
    );
  // A model gateway on one of the policy's hosts.
  if (key.endsWith('_BASE_URL')) return extensions.allows(endpointOfUrl(value));
  if (key === 'env.ANTHROPIC_FOUNDRY_RESOURCE')
    return extensions.allows(endpointOfUrl(`https://${value}.services.ai.azure.com`));
  if (PROXY_KEYS.includes(key)) {
    const proxy = proxyOf(value);
    return proxy !== null && policyHas(PROXY_KEYS, (own) => proxyOf(own) === proxy);
  }
  if (key === 'sandbox.network.allowUnixSockets') {
    // A relative path means another place in another scope.
    const path = /^~?\//.test(value) ? socketOf(value) : null;
    return path !== null && policyHas([key], (own) => containsPath(socketOf(own), path));
  }
  return key === 'sandbox.network.allowMachLookup' && policyHas([key], (own) => matchesWildcard(own, value));
}

/** `HOST:PORT`, whatever the scheme and the password. */
function proxyOf(text: string): string | null {
  return endpointOfUrl(text.includes('://') ? text : `http://${text}`);
}

function socketOf(text: string): string {
  return posix.normalize(text).replace(/(?<=.)\/$/, '');
}
