import { BlockList, isIP } from 'node:net';
import {
  anchorPath,
  containsPath,
  DOMAIN_LOCK,
  matchesEndpoint,
  parseEndpoint,
  PROXY_KEYS,
  type Endpoint,
} from '@lockstep/settings';
import { answer, NOT_AN_ENDPOINT, type Explanation, type Probe } from '../../probe.js';
import {
  valueOf,
  type DomainRule,
  type EffectiveSandbox,
  type SandboxInput,
} from '../rules/effective-sandbox.js';

const LOCAL = new BlockList();
LOCAL.addSubnet('127.0.0.0', 8);
LOCAL.addSubnet('169.254.0.0', 16);
LOCAL.addAddress('0.0.0.0');
LOCAL.addAddress('::1', 'ipv6');

const OWN_LOOPBACK =
  "The host is on the list, but a command has a loopback of its own. It reaches this machine's only if it ignores NO_PROXY, as curl --noproxy '' does.";

const BY_REQUEST =
  'A rule covers only some requests to the host. Compare the request with that rule, or list the whole host in allowedDomains or deniedDomains.';

export function explainConnect(rules: EffectiveSandbox, input: SandboxInput, probe: Probe): Explanation {
  if (probe.target.startsWith('unix:'))
    return explainSocket(rules, input, probe.target.slice('unix:'.length));
  const endpoint = parseEndpoint(probe.target);
  if (!endpoint) return answer('unknown', NOT_AN_ENDPOINT);
  const matching = (list: DomainRule[], to: Endpoint = endpoint): DomainRule[] =>
    list.filter(({ pattern }) => matchesEndpoint(pattern, to));

  const proxy =
    rules.values.get('sandbox.network.httpProxyPort') ?? rules.values.get('sandbox.network.socksProxyPort');
  if (proxy)
    return answer('allowed', 'Traffic goes to another proxy, which no host list binds.', proxy.origin);
  const direct = isLoopback(endpoint.host) ? directPort(rules, endpoint) : undefined;
  if (direct) return direct;

  const [denies, allows] = [matching(rules.deniedDomains), matching(rules.allowedDomains)];
  const deny = denies.find(({ partial }) => !partial);
  if (deny) return answer('blocked', 'The host is denied, which beats any allow.', deny.origin);
  const narrow = [...denies, ...allows].find(({ partial }) => partial);
  if (narrow && allows.length > 0) return answer('unknown', BY_REQUEST, narrow.origin);
  const [allow] = allows;
  if (!allow) return unlisted(rules, input, endpoint);

  if (probe.mayObeyNoProxy && input.platform !== 'macos' && isLoopback(endpoint.host)) {
    // Naming the port is how a policy opens a local service. A bare `localhost` is mostly meant for a command's own.
    const forPort = allows.find(({ pattern }) => pattern.port !== null);
    if (forPort) return answer('allowed', OWN_LOOPBACK, forPort.origin);
    const fix = 'List the host with its port if commands should reach it, or remove the entry if not.';
    return answer('unknown', `${OWN_LOOPBACK} ${fix}`, allow.origin);
  }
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

function isLoopback(host: string): boolean {
  return isIP(host) === 4 ? host.startsWith('127.') : host === '::1' || /(^|\.)localhost$/.test(host);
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
