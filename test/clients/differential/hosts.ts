import type { Probe } from '@lockstep/proof';
import { append, type Draft } from './draft.js';

const PORTS = [8080, 8080, 9090];
const LISTS = [
  ...Array<string>(6).fill('sandbox.network.allowedDomains'),
  'permissions.allow',
  'permissions.allow',
  'sandbox.network.allow',
  'sandbox.network.deniedDomains',
  'sandbox.network.deniedDomains',
  'permissions.deny',
  'sandbox.network.deny',
];

/** Adds host rules, and returns probes at and beside the hosts that they name. */
export function addHosts(draft: Draft, count: number): Probe[] {
  const { dice } = draft;
  // The driver resolves `.test` to loopback, which the client refuses unless the address is listed too.
  const top = dice.chance(15) ? 'test' : 'example';
  const hosts = ['w', 'git.w', 'api.w', 'v2.api.w', 'xw', 'other'].map((name) => `${name}.${top}`);
  const literal = top === 'test' ? '127.0.0.1' : '203.0.113.10';
  if (top === 'test' && dice.chance(70)) {
    append(draft.file(85), 'sandbox.network.allowedDomains', dice.pick([literal, `${literal}:8080`]));
  }
  const aims = Array.from({ length: count }, () => {
    const host = dice.chance(6) ? literal : dice.pick(hosts);
    const [key, pattern] = [dice.pick(LISTS), patternFor(draft, host)];
    const asObject = /\.network\.(allow|deny)$/.test(key) && dice.chance(40);
    const entry = key.startsWith('permissions.') ? `WebFetch(domain:${pattern})` : pattern;
    append(draft.file(50), key, asObject ? { domain: pattern } : entry);
    return host;
  });
  return [...aims, ...dice.some(hosts, 2)].map((host) => ({
    kind: 'connect',
    target: `${dice.chance(8) ? host.toUpperCase() : host}:${dice.pick(PORTS)}`,
  }));
}

function patternFor({ dice }: Draft, host: string): string {
  const parent = host.replace(/^[^.]+/, '');
  const odd = [`${host[0]}*${parent}`, `${host}.`, `.${host}`, `http://${host}`, `${host}/x`, ` ${host}`];
  if (dice.chance(12))
    return dice.pick([...odd, host.replace(/[^.]+$/, '*'), `**${parent}`, `${host}:*`, '']);
  const name = dice.chance(4) ? '*' : dice.pick([host, host, host, `*${parent}`, `*${parent}`, `*.${host}`]);
  const cased = dice.chance(12) ? name.toUpperCase() : name;
  return dice.chance(20) ? `${cased}:${dice.pick(PORTS)}` : cased;
}
