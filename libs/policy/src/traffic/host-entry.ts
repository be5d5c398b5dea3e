// The policy entry that would let one request through, and what speaks against it.
import { quoted, type HostEntry, type HostRisk, type PolicyContent } from '@lockstep/model';
import {
  ALLOWED_DOMAINS,
  canRelay,
  deniedPort,
  formatDomainPattern,
  matchesEndpoint,
  parseEndpoint,
  wayOutThrough,
  whyNoRelay,
  type DomainPattern,
  type Endpoint,
} from '@lockstep/settings';
import { policyTestSchema, probeOf, testName } from '../policy-test.js';
import { knownSites, risksOfHost, siteOf, type KnownSites } from './host-risks.js';
import { HostRules, isLocalAddress, type HostRequest } from './host-rules.js';

const WEB_PORTS = [80, 443];
/** The names that `localPorts` opens. */
const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '::1'];
/** From here up, the system hands ports to programs that ask for any. */
const FIRST_EPHEMERAL_PORT = 32_768;

/** A host that a test expects to be blocked. */
interface Guard extends Endpoint {
  isFetch: boolean;
  test: string;
}

/** Drafts entries for one policy. */
export class EntryDrafter {
  readonly rules: HostRules;
  private readonly known: KnownSites;
  private readonly guards: Guard[];

  /** @param descendants They inherit each entry, so their tests must still pass. */
  constructor(content: PolicyContent, descendants: readonly PolicyContent[] = []) {
    this.rules = new HostRules(content);
    this.known = knownSites(this.rules.entries.flatMap(({ pattern }) => siteOf(pattern.host) ?? []));
    this.guards = [content, ...descendants].flatMap(guardsOf);
  }

  entryFor(request: HostRequest): HostEntry {
    const { host, port, kind, extension } = request;
    const isCommand = kind === 'connect' && extension === undefined;
    if (isCommand && LOOPBACK_NAMES.includes(host))
      return { key: 'localPorts', value: port, risks: this.risksOfPort(request) };
    const key = isCommand
      ? ALLOWED_DOMAINS
      : kind === 'fetch'
        ? 'extensions.webFetch'
        : 'extensions.mcpServers';
    const anyPort: DomainPattern = { reach: 'exact', host, port: null };
    // An entry with no port opens them all, so it keeps its port where a test holds another one shut.
    const isUsual =
      WEB_PORTS.includes(port) && !isLocalAddress(request) && this.failedTests(anyPort, key).length === 0;
    const pattern = isUsual ? anyPort : { ...anyPort, port };
    const risks = [
      ...denial(this.rules.denyOf(request)),
      ...this.failedTests(pattern, key),
      ...risksOfHost(request, this.known),
    ];
    return { key, value: formatDomainPattern(pattern), risks };
  }

  /** An entry for WebFetch fails only tests of WebFetch, and one for a server none that is judged here. */
  failedTests(pattern: DomainPattern, key: HostEntry['key']): HostRisk[] {
    const guard = this.guards.find(
      (each) =>
        key !== 'extensions.mcpServers' &&
        (each.isFetch || key !== 'extensions.webFetch') &&
        matchesEndpoint(pattern, each),
    );
    return guard
      ? [{ code: 'tested', message: `The test ${quoted(guard.test)} expects it to be blocked.` }]
      : [];
  }

  private risksOfPort({ port }: Endpoint): HostRisk[] {
    const messages = [
      wayOutThrough(port),
      canRelay(port) ? undefined : whyNoRelay(port),
      port >= FIRST_EPHEMERAL_PORT
        ? 'The port was probably picked at random, and may be anything next time.'
        : undefined,
    ];
    return [
      ...denial(deniedPort(this.rules.content.settings, port)),
      ...LOOPBACK_NAMES.flatMap((host) =>
        this.failedTests({ reach: 'exact', host, port }, 'localPorts'),
      ).slice(0, 1),
      ...messages.flatMap((message) => (message ? { code: 'port' as const, message } : [])),
    ];
  }
}

function denial(deny: string | undefined): HostRisk[] {
  return deny === undefined
    ? []
    : [{ code: 'denied', message: `The policy denies ${deny}, and a deny wins.` }];
}

function guardsOf({ tests }: PolicyContent): Guard[] {
  return tests.flatMap((written) => {
    const { data: test } = policyTestSchema.safeParse(written);
    if (test?.expect !== 'blocked') return [];
    const { kind, target } = probeOf(test);
    const endpoint = (kind === 'connect' || kind === 'fetch') && parseEndpoint(target);
    return endpoint ? { ...endpoint, isFetch: kind === 'fetch', test: testName(test) } : [];
  });
}
