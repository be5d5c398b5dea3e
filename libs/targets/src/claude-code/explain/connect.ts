import { BlockList, isIP } from 'node:net';
import {
  anchorPath,
  canRelay,
  containsPath,
  directClientOf,
  DOMAIN_LOCK,
  DomainIndex,
  isLoopback,
  loopbackEntries,
  matchesEndpoint,
  parseEndpoint,
  PROXY_KEYS,
  whyNoRelay,
  type Endpoint,
} from '@lockstep/settings';
import { answer, NOT_AN_ENDPOINT, type Explanation, type Outcome, type Probe } from '../../probe.js';
import { explainLearned } from '../learning.js';
import {
  valueOf,
  type DomainRule,
  type EffectiveSandbox,
  type SandboxInput,
} from '../rules/effective-sandbox.js';
import type { Origin } from '../sources/source.js';
import type { ExplainInput } from './start.js';

const LOCAL = new BlockList();
LOCAL.addSubnet('127.0.0.0', 8);
LOCAL.addSubnet('169.254.0.0', 16);
LOCAL.addAddress('0.0.0.0');
LOCAL.addAddress('::1', 'ipv6');

/** The sandbox lists these in NO_PROXY, beside the loopback. */
const PRIVATE = new BlockList();
PRIVATE.addSubnet('10.0.0.0', 8);
PRIVATE.addSubnet('172.16.0.0', 12);
PRIVATE.addSubnet('192.168.0.0', 16);
PRIVATE.addSubnet('169.254.0.0', 16);

const BY_PROXY =
  "Only a program that is made to use the sandbox's proxy gets through, such as curl --noproxy ''.";

const BY_REQUEST =
  'A rule covers only some requests to the host. Compare the request with that rule, or list the whole host in allowedDomains or deniedDomains.';

/** `keysClosed` says whether commands are kept from the user's SSH keys. */
export function explainConnect(
  rules: EffectiveSandbox,
  input: ExplainInput,
  probe: Probe,
  keysClosed: () => boolean,
): Explanation {
  if (probe.target.startsWith('unix:'))
    return explainSocket(rules, input, probe.target.slice('unix:'.length));
  const endpoint = parseEndpoint(probe.target);
  if (!endpoint) return answer('unknown', NOT_AN_ENDPOINT);
  const isLocal = isLoopback(endpoint.host);
  const direct = isLocal ? directPort(rules, endpoint) : undefined;
  if (direct) return direct;
  const byProxy = explainProxy(rules, input, probe, endpoint);
  if (!probe.mayObeyNoProxy) return byProxy;
  if (isLocal) return forLocalTool(rules, input, endpoint.port, byProxy);
  return byProxy.outcome === 'allowed' ? forRemoteTool(endpoint, byProxy, keysClosed) : byProxy;
}

/** Tools connect to the loopback directly, which on Linux is the command's own unless a relay listens there. */
function forLocalTool(
  rules: EffectiveSandbox,
  input: ExplainInput,
  port: number,
  byProxy: Explanation,
): Explanation {
  const isClient = input.runtime === 'claude-code';
  const listed = rules.allowedDomains
    .filter(({ origin }) => !isClient || origin.scope === 'managed')
    .map(({ domain }) => domain);
  const isListed = loopbackEntries(port).every((entry) => listed.includes(entry));
  const blocked = (reason: string): Explanation => ({
    ...byProxy,
    outcome: 'blocked',
    reason: byProxy.outcome === 'blocked' ? reason : `${reason} ${BY_PROXY}`,
  });
  if (!isListed || input.platform === 'macos')
    return blocked(
      `Commands do not reach this machine's own port ${port}: it is not in the policy's localPorts.`,
    );
  if (!canRelay(port)) return blocked(whyNoRelay(port));
  if (isClient && input.preparedBy !== 'launcher')
    return blocked(
      'The port is in localPorts, but the launcher that relays it is not in force. See: lockstep-agent status',
    );
  if (otherProxy(rules))
    return blocked(
      "The port is in localPorts, but its relay needs the sandbox's own proxy, which is replaced.",
    );

  // The relay asks the proxy for an address, whichever name the tool used.
  const relayed = explainProxy(rules, input, {}, { host: '127.0.0.1', port });
  if (relayed.outcome !== 'allowed') return relayed;
  return {
    ...relayed,
    reason: "The port is in localPorts, so any TCP client reaches what listens on this machine's.",
  };
}

/** A sandbox has no way out but its proxy, so an allowed host is of no use to a tool that connects by itself. */
function forRemoteTool(
  { host, port }: Endpoint,
  byProxy: Explanation,
  keysClosed: () => boolean,
): Explanation {
  const but = (outcome: Outcome, more: string): Explanation => ({
    ...byProxy,
    outcome,
    reason: `${byProxy.reason} ${more}`,
  });
  const client = directClientOf(port);
  const forward = 'Forward it to a local port in your own terminal, and ask for that port.';
  if (client)
    return but(
      'blocked',
      `But ${client} does not use the sandbox's proxy, which is the only way out. ${forward} ${BY_PROXY}`,
    );
  if (port === 22 && keysClosed())
    return but(
      'blocked',
      "But ssh does not use the sandbox's proxy. git over SSH does, and then lacks your keys. Use HTTPS, or your own terminal.",
    );
  if (isIP(host) === 4 && PRIVATE.check(host))
    return but(
      'blocked',
      `But NO_PROXY lists private addresses, so most tools skip the sandbox's proxy, which is the only way out. Use the host's name. ${BY_PROXY}`,
    );
  if (port === 80 || port === 443) return byProxy;
  return but(
    'allowed',
    'That holds for programs that obey HTTP_PROXY, as most HTTP clients do. Others get no connection.',
  );
}

function otherProxy({ values }: EffectiveSandbox): Origin | undefined {
  return (values.get('sandbox.network.httpProxyPort') ?? values.get('sandbox.network.socksProxyPort'))
    ?.origin;
}

const indexes = new WeakMap<DomainRule[], DomainIndex<number>>();

/** In the list's order. Each list is indexed once, since a diff or a proof asks about every host on it. */
function matching(list: DomainRule[], { host, port }: Endpoint): DomainRule[] {
  let index = indexes.get(list);
  if (!index) {
    indexes.set(list, (index = new DomainIndex()));
    for (const [position, { pattern }] of list.entries()) index.add(pattern, position);
  }
  const positions = index.covering({ reach: 'exact', host: host.toLowerCase(), port });
  return positions.sort((a, b) => a - b).flatMap((position) => list[position] ?? []);
}

/** What a program meets that asks the sandbox's proxy. */
function explainProxy(
  rules: EffectiveSandbox,
  input: ExplainInput,
  probe: Pick<Probe, 'addresses'>,
  endpoint: Endpoint,
): Explanation {
  const proxy = otherProxy(rules);
  if (proxy) return answer('allowed', 'Traffic goes to another proxy, which no host list binds.', proxy);

  const [denies, allows] = [
    matching(rules.deniedDomains, endpoint),
    matching(rules.allowedDomains, endpoint),
  ];
  const deny = denies.find(({ partial }) => !partial);
  if (deny) return answer('blocked', 'The host is denied, which beats any allow.', deny.origin);
  const narrow = [...denies, ...allows].find(({ partial }) => partial);
  if (narrow && allows.length > 0) return answer('unknown', BY_REQUEST, narrow.origin);
  const [allow] = allows;
  if (!allow) return explainLearned(unlisted(rules, input, endpoint), input.learning, rules, endpoint, probe);

  const upstream = rules.outside.find(({ origin }) => PROXY_KEYS.includes(origin.key));
  if (upstream && input.runtime === 'claude-code') {
    const reason = 'The host is on the list, and another proxy may resolve its name.';
    return answer('allowed', reason, allow.origin, upstream.origin);
  }

  const named = isIP(endpoint.host) === 0 && !isLoopback(endpoint.host);
  const refused = (host: string): boolean => {
    const listed = (list: DomainRule[]): boolean =>
      matching(list, { host, port: endpoint.port }).some(({ pattern }) => pattern.reach === 'exact');
    const local = LOCAL.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
    return listed(rules.deniedDomains) || (local && !listed(rules.allowedDomains));
  };
  return named && probe.addresses?.length && probe.addresses.every(refused)
    ? answer('blocked', 'The name is allowed, but it resolves to a local or denied address.', allow.origin)
    : answer('allowed', 'The host is on the list.', allow.origin);
}

/** On macOS a command shares the host's loopback, and may be let past the proxy. */
function directPort({ values, lists }: EffectiveSandbox, { port }: Endpoint): Explanation | undefined {
  const binding = values.get('sandbox.network.allowLocalBinding');
  const origin =
    binding?.value === true
      ? binding.origin
      : lists.get('sandbox.network.allowLocalPorts')?.find(({ value }) => value === port);
  return origin && answer('allowed', 'Commands may reach this port on localhost directly.', origin);
}

function unlisted(rules: EffectiveSandbox, { runtime }: SandboxInput, endpoint: Endpoint): Explanation {
  const on = (key: string): boolean => valueOf(rules, key) === true;
  const mode = rules.values.get('permissions.defaultMode');
  const asks = runtime === 'claude-code' && !on(DOMAIN_LOCK) && !on('sandbox.network.strictAllowlist');
  if (
    asks &&
    mode?.value === 'bypassPermissions' &&
    !rules.values.has('permissions.disableBypassPermissionsMode')
  ) {
    return answer(
      'allowed',
      'The host is not on the list, but bypass mode says yes to the prompt.',
      mode.origin,
    );
  }
  const tried = rules.dropped.find(
    ({ origin, rule }) =>
      rule && 'pattern' in rule && /allow/.test(origin.key) && matchesEndpoint(rule.pattern, endpoint),
  );
  const decider = rules.values.get(on(DOMAIN_LOCK) ? DOMAIN_LOCK : 'sandbox.enabled')?.origin;
  return tried
    ? answer(
        'blocked',
        `${tried.origin.file} lists the host, but that has no effect: ${tried.reason}.`,
        tried.by ?? decider,
        tried.origin,
      )
    : answer('blocked', 'The host is not on the list.', decider);
}

function explainSocket(
  rules: EffectiveSandbox,
  { home, project }: SandboxInput,
  target: string,
): Explanation {
  const all = rules.values.get('sandbox.network.allowAllUnixSockets');
  if (all?.value === true) return answer('allowed', 'Every Unix socket is open.', all.origin);
  const place = (path: string): string => anchorPath(path, { home, base: project }).path;
  const listed = rules.lists
    .get('sandbox.network.allowUnixSockets')
    ?.find(({ value }) => typeof value === 'string' && containsPath(place(value), place(target)));
  if (listed) return answer('allowed', 'The socket is on the list.', listed);
  return answer('blocked', 'Unix sockets are closed.', (all ?? rules.values.get('sandbox.enabled'))?.origin);
}
