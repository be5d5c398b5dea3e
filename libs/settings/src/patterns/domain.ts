import { isIP } from 'node:net';

export interface DomainPattern {
  /** `host` alone, every name under `host` but not `host` itself, or every host. */
  reach: 'exact' | 'subdomains' | 'any';
  /** In lower case; an IPv6 address has no brackets. Empty for `any`. */
  host: string;
  /** Null: every port. */
  port: number | null;
}

export interface Endpoint {
  host: string;
  port: number;
}

const NAME = /^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/;

function splitPort(text: string): { host: string; port: number | null } | null {
  const [, address, name, digits] = /^(?:\[([^\]]+)\]|([^:[\]]+))(?::([1-9]\d{0,4}))?$/.exec(text) ?? [];
  const port = digits === undefined ? null : Number(digits);
  if (port !== null && port > 65535) return null;
  if (name !== undefined) return { host: name.toLowerCase(), port };
  const host = address !== undefined && isIP(address) === 6 ? canonicalHost(`[${address}]`) : null;
  return host === null ? null : { host, port };
}

/** A host as the proxy sees it: punycode, no final dot, an address in its usual form. */
function canonicalHost(host: string): string | null {
  if (/[\s/\\?#@%]/.test(host) || !URL.canParse(`http://${host}/`)) return null;
  return new URL(`http://${host}/`).hostname.replace(/^\[|\]$|\.$/g, '');
}

/** Null for an entry that can match no host: a URL, a range, a space, a name that is not in punycode. */
export function parseDomainPattern(text: string): DomainPattern | null {
  const split = text.length > 300 ? null : splitPort(text);
  if (!split) return null;
  const { host, port } = split;
  if (host === '*') return { reach: 'any', host: '', port };
  if (NAME.test(host) || isIP(host) !== 0) return { reach: 'exact', host, port };
  const parent = host.slice(2);
  return host.startsWith('*.') && NAME.test(parent) ? { reach: 'subdomains', host: parent, port } : null;
}

/**
 * What an entry of `network.deny` refuses on Linux. The client rounds an odd one up: a URL to its host, `g*.x` to
 * `*.x`, `.x` to `x` and `*.x`, and one that leaves no name to go by to every host.
 */
export function roundUpDomainPattern(text: string): DomainPattern[] {
  const site = text
    .replace(/^[a-z][a-z0-9+.-]*:\/\//i, '')
    .replace(/\/[^]*/, '')
    .replace(/:\*$|\.$/, '');
  if (site === '' || /\s/.test(site)) return [{ reach: 'any', host: '', port: null }];
  const port = /:\d{1,9}$/.exec(site)?.[0] ?? '';
  const name = site.slice(0, site.length - port.length);
  const labels = name.split('.');
  const wild = labels.findLastIndex((label) => label.includes('*'));
  const rounded = wild < 0 ? name : ['*', ...labels.slice(wild + 1)].join('.');
  const spellings = rounded.startsWith('.') ? [rounded.slice(1), `*${rounded}`] : [rounded];
  return spellings.flatMap((spelling): DomainPattern[] => {
    const pattern = parseDomainPattern(spelling + port);
    if (!pattern) return [];
    const partOfAddress = pattern.reach === 'subdomains' && /(^|\.)\d+$/.test(pattern.host);
    return [partOfAddress ? { ...pattern, reach: 'any', host: '' } : pattern];
  });
}

export function formatDomainPattern({ reach, host, port }: DomainPattern): string {
  const name = { any: '*', subdomains: `*.${host}`, exact: host.includes(':') ? `[${host}]` : host }[reach];
  return port === null ? name : `${name}:${port}`;
}

/** Reads `HOST:PORT`, `[::1]:PORT` or a bare host, which means port 443. */
export function parseEndpoint(text: string): Endpoint | null {
  const split = splitPort(text);
  if (!split || split.host.includes('*')) return null;
  const host = split.host.includes(':') ? split.host : canonicalHost(split.host);
  return host ? { host, port: split.port ?? 443 } : null;
}

export function matchesEndpoint(pattern: DomainPattern, { host, port }: Endpoint): boolean {
  return coversDomain(pattern, { reach: 'exact', host: host.toLowerCase(), port });
}

/** Whether `outer` matches everything that `inner` does. */
export function coversDomain(outer: DomainPattern, inner: DomainPattern): boolean {
  if (outer.port !== null && outer.port !== inner.port) return false;
  if (outer.reach === 'any') return true;
  if (outer.reach === inner.reach && outer.host === inner.host) return true;
  return outer.reach === 'subdomains' && inner.host.endsWith(`.${outer.host}`) && isIP(inner.host) === 0;
}

/** Domain patterns indexed by host, so that a look-up costs the same however many there are. */
export class DomainIndex<T> {
  /** By reach, port and host. */
  readonly #entries: Record<DomainPattern['reach'], Map<number | null, Map<string, T[]>>> = {
    exact: new Map(),
    subdomains: new Map(),
    any: new Map(),
  };

  add({ reach, host, port }: DomainPattern, value: T): void {
    const byHost = this.#entries[reach].get(port) ?? new Map<string, T[]>();
    this.#entries[reach].set(port, byHost);
    const values = byHost.get(host);
    if (values) values.push(value);
    else byHost.set(host, [value]);
  }

  /** The values of every pattern that covers `inner`, narrowest first. */
  covering({ reach, host, port }: DomainPattern): T[] {
    const { subdomains, any } = this.#entries;
    const found: T[] = [];
    const lookUp = (byPort: typeof any, name: string): void => {
      if (byPort.size === 0) return;
      if (port !== null) for (const value of byPort.get(port)?.get(name) ?? []) found.push(value);
      for (const value of byPort.get(null)?.get(name) ?? []) found.push(value);
    };
    if (reach !== 'any') lookUp(this.#entries[reach], host);
    if (subdomains.size > 0 && isIP(host) === 0)
      for (let dot = host.indexOf('.'); dot >= 0; dot = host.indexOf('.', dot + 1))
        lookUp(subdomains, host.slice(dot + 1));
    lookUp(any, '');
    return found;
  }
}
