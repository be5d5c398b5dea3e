// Judges an unlisted host under a policy that learns, with this machine's resolver and addresses. srt then resolves the
// name once more for itself, and connects only to an address that passes its own check.
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { parseEndpoint, type Endpoint } from '@lockstep/settings';
import { whyNotLearned, type EffectiveSandbox } from '@lockstep/targets';

const LOOKUP_MS = 1000;

/** Behind a company's proxy the resolver may never answer. More questions would then hold up the proxy's own name. */
let overdue = 0;

/** A proxy's host, in any spelling, as the lists spell it. Null for what is no host and port. */
export function endpointOf(host: string, port: number): Endpoint | null {
  const endpoint = parseEndpoint(`${isIP(host) === 6 ? `[${host}]` : host}:${port}`);
  return endpoint && /^[\w.:-]{1,253}$/.test(endpoint.host) ? endpoint : null;
}

/** Why the host stays closed, as a clause. Null lets it through. */
export async function whyKeptClosed(rules: EffectiveSandbox, asked: Endpoint): Promise<string | null> {
  const endpoint = endpointOf(asked.host, asked.port);
  if (!endpoint) return 'it is no host name';
  const own = ownAddresses();
  // A denied name is not even looked up, since a question to a name server carries data too.
  return (
    whyNotLearned(rules, endpoint, { own }) ??
    whyNotLearned(rules, endpoint, { own, addresses: await addressesOf(endpoint.host) })
  );
}

/** None for a name that only an upstream proxy can resolve. */
async function addressesOf(host: string): Promise<string[]> {
  if (isIP(host) !== 0 || overdue > 0) return [];
  const asking = lookup(host, { all: true }).catch(() => []);
  const found = await Promise.race([asking, setTimeout(LOOKUP_MS, null, { ref: false })]);
  if (found) return found.map(({ address }) => address);
  overdue++;
  void asking.finally(() => overdue--);
  return [];
}

function ownAddresses(): string[] {
  try {
    return Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
  } catch {
    // Some containers do not list their interfaces.
    return [];
  }
}
