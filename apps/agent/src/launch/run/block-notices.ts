// Tells the user what was blocked, and which entry of theirs did not help.
import type { PolicyContent } from '@lockstep/model';
import type { BlockedHost } from '@lockstep/runtime';
import { matchesEndpoint, type Endpoint } from '@lockstep/settings';
import { srtAccepts, type Dropped, type EffectiveSandbox } from '@lockstep/targets';
import { count } from '@lockstep/terminal';
import { helpLine, hintFor, requestLine } from '../../exceptions/hint.js';
import type { Root } from '../../host/root.js';
import { notice, noticeWhenSeen } from './notices.js';

const MAX_HOSTS = 50;
const MAX_PATHS = 3;

export class BlockNotices {
  readonly #named = new Set<string>();

  constructor(private readonly root: Root) {}

  /** Names each host once. */
  host({ host, port, reason }: BlockedHost, rules: EffectiveSandbox, policy: PolicyContent): void {
    const name = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    if (this.#named.has(name) || this.#named.size > MAX_HOSTS) return;
    this.#named.add(name);
    if (this.#named.size > MAX_HOSTS) return noticeWhenSeen('More hosts were blocked; they are not listed.');
    noticeWhenSeen(`Blocked ${name}: ${reason}.${this.#hint({ host, port }, rules)}`);
    hintFor(policy, { kind: 'domain', value: name }).forEach(noticeWhenSeen);
  }

  /** The sandbox records no denied read, so after a failure the grants that might explain one are named. */
  paths(dropped: readonly Dropped[], policy: PolicyContent): void {
    const grants = dropped.filter(({ effect, rule }) => effect === 'blocked' && rule && 'path' in rule);
    const lines = [...new Set(grants.map((entry) => this.#sentence(entry)))];
    lines.slice(0, MAX_PATHS).forEach(notice);
    if (lines.length > MAX_PATHS)
      notice(`The same goes for ${count(lines.length - MAX_PATHS, 'more path')}.`);
    if (lines.length > 0) [requestLine(policy, 'read PATH'), ...helpLine(policy)].forEach(notice);
  }

  #hint(endpoint: Endpoint, { dropped, allowedDomains, deniedDomains }: EffectiveSandbox): string {
    if (deniedDomains.some(({ pattern }) => matchesEndpoint(pattern, endpoint))) return '';
    const own = dropped.find(
      ({ rule }) => rule && 'pattern' in rule && matchesEndpoint(rule.pattern, endpoint),
    );
    if (own) return ` ${this.#sentence(own)}`;
    const broad = allowedDomains.find(
      ({ pattern }) => !srtAccepts(pattern) && matchesEndpoint(pattern, endpoint),
    );
    const reason = 'the sandbox takes only names with a dot, and wildcards under such names';
    return broad ? ` ${this.#sentence({ effect: 'ignored', origin: broad.origin, reason })}` : '';
  }

  #sentence({ origin, reason }: Dropped): string {
    const file = (origin.file.startsWith('/') && this.root.inside(origin.file)) || origin.file;
    return `${JSON.stringify(origin.value)} in ${origin.key} of ${file} has no effect because ${reason}.`;
  }
}
