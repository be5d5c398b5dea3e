// What a policy makes of a host that activity names. Plans and suggestions ask this for thousands of hosts, so the
// lists are indexed once. A test holds it to the answers of `explain`.
import type { ActivityKind, PolicyContent } from '@lockstep/model';
import {
  claudeCodeSettings,
  DOMAIN_LOCK,
  DomainIndex,
  isOn,
  parseDomainPattern,
  SANDBOX,
  type DomainPattern,
  type Endpoint,
} from '@lockstep/settings';
import {
  effectiveSandbox,
  policySource,
  SAMPLE_FILE,
  sampleFolders,
  whyNotLearned,
  type DomainRule,
} from '@lockstep/targets';

/** A host that something asked for. */
export interface HostRequest extends Endpoint {
  kind: ActivityKind;
  /** The name of the confined extension that asked. */
  extension?: string | undefined;
}

/** `learned`: unlisted, and let through because the policy learns. `unbound`: no list of this policy applies to it. */
export type HostVerdict = 'listed' | 'unbound' | 'learned' | 'unlisted' | 'denied';

/** The device itself, its link, or its cloud's metadata service. Learning opens none of them. */
export function isLocalAddress(endpoint: Endpoint): boolean {
  return whyNotLearned({ allowedDomains: [], deniedDomains: [] }, endpoint) !== null;
}

/** Opens hosts to everything in the sandbox, to WebFetch alone, or to one server. */
interface Entry {
  pattern: DomainPattern;
  to: 'all' | 'fetch' | 'server';
}

export class HostRules {
  readonly entries: Entry[];
  readonly denied: DomainPattern[];
  private readonly allows = new DomainIndex<Entry['to']>();
  private readonly denies = new DomainIndex<DomainRule>();
  private readonly isSandboxed: boolean;
  private readonly hasDomainLock: boolean;

  constructor(readonly content: PolicyContent) {
    const settings = claudeCodeSettings(content);
    this.isSandboxed = isOn(settings, SANDBOX);
    this.hasDomainLock = isOn(settings, DOMAIN_LOCK);
    const { requiredMinimumVersion: _least, requiredMaximumVersion: _most, ...rules } = settings;
    const { allowedDomains, deniedDomains } = effectiveSandbox({
      runtime: 'claude-code',
      platform: 'linux',
      ...sampleFolders('linux'),
      sources: [policySource(rules, SAMPLE_FILE)],
    });
    const { webFetch = [], mcpServers = [] } = content.extensions ?? {};
    const parsed = (texts: string[]): DomainPattern[] =>
      texts.flatMap((text) => parseDomainPattern(text) ?? []);
    this.entries = [
      ...allowedDomains.map(({ pattern }) => ({ pattern, to: 'all' as const })),
      ...parsed(webFetch).map((pattern) => ({ pattern, to: 'fetch' as const })),
      ...parsed(mcpServers.flatMap((server) => server.allowedDomains)).map((pattern) => ({
        pattern,
        to: 'server' as const,
      })),
    ];
    for (const { pattern, to } of this.entries) this.allows.add(pattern, to);
    const whole = deniedDomains.filter(({ partial }) => !partial);
    this.denied = whole.map(({ pattern }) => pattern);
    for (const rule of whole) this.denies.add(rule.pattern, rule);
  }

  /**
   * Activity names an extension and a policy gives its command line, so the two cannot be matched. A host that is
   * listed for any server counts as listed for every extension.
   */
  verdict({ host, port, kind, extension }: HostRequest): HostVerdict {
    const isConfined = this.content.extensions?.confine === true;
    if (!this.isSandboxed || (extension !== undefined && !isConfined)) return 'unbound';
    if (kind === 'fetch' && !(isConfined && this.hasDomainLock)) {
      // The client applies a WebFetch rule itself.
      const denies = this.denies.covering({ reach: 'exact', host, port });
      return denies.some(({ origin }) => origin.key === 'permissions.deny') ? 'denied' : 'unbound';
    }
    if (this.denyOf({ host, port }) !== undefined) return 'denied';
    const own = kind === 'fetch' ? 'fetch' : extension === undefined ? 'all' : 'server';
    const openTo = this.allows.covering({ reach: 'exact', host, port });
    if (openTo.some((to) => to === 'all' || to === own)) return 'listed';
    return this.content.learn && !isLocalAddress({ host, port }) ? 'learned' : 'unlisted';
  }

  /** The entry that denies it. */
  denyOf({ host, port }: Endpoint): string | undefined {
    return this.denies.covering({ reach: 'exact', host, port })[0]?.domain;
  }

  /**
   * What this policy lists, and `next` leaves out or denies. Listed hosts are not recorded, so activity cannot tell
   * whether they are in use.
   */
  closedBy(next: HostRules): DomainPattern[] {
    if (!next.isSandboxed) return [];
    const isKept = ({ pattern, to }: Entry): boolean =>
      next.denies.covering(pattern).length === 0 &&
      next.allows.covering(pattern).some((other) => other === 'all' || other === to);
    const dropped = this.entries.filter((entry) => !isKept(entry)).map(({ pattern }) => pattern);
    const carvedOut = next.denied.filter(
      (pattern) => this.allows.covering({ ...pattern, port: pattern.port ?? 443 }).length > 0,
    );
    return [...dropped, ...carvedOut].filter((pattern) => this.denies.covering(pattern).length === 0);
  }
}
