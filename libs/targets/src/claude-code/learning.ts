// What `learn: true` lets through. The learning proxy, WebFetch's hook and `explain` all decide by this file.
import { BlockList, isIP } from 'node:net';
import type { Lock, Platform } from '@lockstep/model';
import { isLoopback, matchesEndpoint, type Endpoint } from '@lockstep/settings';
import { answer, type Explanation } from '../probe.js';
import type { DomainRule, EffectiveSandbox } from './rules/effective-sandbox.js';

export const LEARNING_LOCK: Lock = {
  state: 'off',
  basis: null,
  reason:
    'The policy is learning (learn: true), so unlisted hosts are let through and recorded. Remove learn from the policy to enforce its list.',
};

/**
 * What a policy that learns does to an unlisted host in one runtime. A client's shell commands reach the learning proxy
 * through the launcher and the session's broker. Where either is missing, the client's own list stays in force.
 */
export type Learning = 'lets-through' | 'no-proxy';

export function learningOfCommands(platform: Platform, hasLauncher: boolean): Learning {
  return hasLauncher && (platform === 'linux' || platform === 'wsl') ? 'lets-through' : 'no-proxy';
}

export const NO_LEARNING_PROXY =
  "Claude Code's shell commands learn only on Linux and WSL, through the launcher. Elsewhere their unlisted hosts stay blocked.";

function rangesOf(...ranges: string[]): BlockList {
  const list = new BlockList();
  for (const range of ranges) {
    const [address = '', bits] = range.split('/');
    if (isIP(address) === 6) list.addSubnet(address, Number(bits ?? 128), 'ipv6');
    else {
      const length = Number(bits ?? 32);
      list.addSubnet(address, length);
      // These forms of IPv6 deliver to the IPv4 address that they carry. BlockList knows the mapped form itself.
      for (const prefix of ['::', '::ffff:0:', '64:ff9b::'])
        list.addSubnet(prefix + address, 96 + length, 'ipv6');
      const hex = Buffer.from(address.split('.').map(Number)).toString('hex');
      list.addSubnet(`2002:${hex.slice(0, 4)}:${hex.slice(4)}::`, 16 + length, 'ipv6');
    }
  }
  return list;
}

const NEVER_LEARNED = {
  // A connection to an unspecified address arrives at the loopback.
  'a loopback address': ['127.0.0.0/8', '::1', '0.0.0.0/8', '::'],
  'a link-local address': ['169.254.0.0/16', 'fe80::/10'],
  'a multicast or broadcast address': ['224.0.0.0/4', '255.255.255.255', 'ff00::/8'],
  "a cloud's metadata address": [
    '100.100.100.200',
    '168.63.129.16',
    '192.0.0.192',
    'fd00:ec2::/32',
    'fd20:ce::254',
    'fd00:c1::a9fe:a9fe',
    'fd00:42::42',
    'fd00:a9fe:a9fe::1',
    'fd00:100::100:200',
  ],
};
let neverLearned: (readonly [string, BlockList])[] | undefined;

/** What is known of a host beside its name. */
export interface Resolution {
  /** What the name resolves to. */
  addresses?: readonly string[] | undefined;
  /** This machine's addresses. A server that listens on every interface answers there as on the loopback. */
  own?: readonly string[];
}

type Lists = Pick<EffectiveSandbox, 'allowedDomains' | 'deniedDomains'>;

/** Why an unlisted host stays closed while the policy learns, as a clause. Null lets it through. */
export function whyNotLearned(rules: Lists, { host, port }: Endpoint, known: Resolution = {}): string | null {
  const has = (list: DomainRule[], name: string): boolean =>
    list.some(({ pattern }) => matchesEndpoint(pattern, { host: name, port }));
  if (has(rules.deniedDomains, host)) return 'it is denied';
  const kindOf = (address: string): string | undefined => {
    neverLearned ??= Object.entries(NEVER_LEARNED).map(
      ([kind, ranges]) => [kind, rangesOf(...ranges)] as const,
    );
    const [bare = ''] = address.split('%');
    const family = isIP(bare) === 6 ? 'ipv6' : 'ipv4';
    const denied = rules.deniedDomains
      .filter(({ pattern }) => isIP(pattern.host) !== 0 && (pattern.port ?? port) === port)
      .map(({ pattern }) => pattern.host);
    if (rangesOf(...denied).check(bare, family)) return 'a denied address';
    const exact = rules.allowedDomains.filter(({ pattern }) => pattern.reach === 'exact');
    if (has(exact, bare)) return undefined;
    const kinds = [
      ...neverLearned,
      ["one of this machine's addresses", rangesOf(...(known.own ?? []))] as const,
    ];
    return kinds.find(([, ranges]) => ranges.check(bare, family))?.[0];
  };
  if (isIP(host) !== 0) {
    const kind = kindOf(host);
    return kind ? `it is ${kind}` : null;
  }
  if (isLoopback(host)) return 'it names the loopback';
  const kind = known.addresses?.map(kindOf).find(Boolean);
  return kind ? `it resolves to ${kind}` : null;
}

/** What becomes of a host that is on no list, given what the enforced policy would say of it. */
export function explainLearned(
  enforced: Explanation,
  learning: Learning | undefined,
  rules: Lists,
  endpoint: Endpoint,
  known?: Resolution,
): Explanation {
  if (!learning) return enforced;
  const closed = whyNotLearned(rules, endpoint, known);
  if (closed)
    return { ...enforced, reason: `${enforced.reason} Learning does not open it, because ${closed}.` };
  if (learning === 'no-proxy') return { ...enforced, reason: `${enforced.reason} ${NO_LEARNING_PROXY}` };
  const reason =
    'The host is not on the list, but the policy is learning: the domain lock is off, and the host is recorded as would-block.';
  return answer('allowed', reason, { file: 'the policy', key: 'learn', value: true });
}
