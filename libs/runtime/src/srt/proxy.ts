// srt's HTTP and SOCKS proxies, for learning and for one sandbox. They have no port: each connection is handed in.
// These parts are not in srt's public API, which has no proxy without a port and a password of its own choice.
import type { LookupFunction, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Endpoint } from '@lockstep/settings';
import { checked, setEnvironment, type Domains, type SrtConfig } from './config.js';

export type Protocol = 'http' | 'socks';

interface Setup {
  /** Decides each request. */
  admits: (endpoint: Endpoint) => Promise<boolean>;
  /** A name may resolve to a local address only where these list that address. */
  domains: () => Domains;
}

function loadParts(): Promise<
  [
    typeof import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'),
    typeof import('@anthropic-ai/sandbox-runtime/dist/sandbox/socks-proxy.js'),
    typeof import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'),
    typeof import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
  ]
> {
  return Promise.all([
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/socks-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
  ]);
}

/** The upstream proxy comes from this process's environment, as it does for a sandbox. */
export async function startProxy({
  admits,
  domains,
}: Setup): Promise<Record<Protocol, (stream: Duplex) => void>> {
  const [http, socks, upstream, guard] = await loadParts();
  const options = {
    filter: (port: number, host: string) => admits({ host, port }),
    parentProxy: upstream.resolveParentProxy(),
    lookupFor: (port: number) => guard.createResolvedAddressGuard(domains()).lookupFor(port),
  };
  const [httpServer, socksServer] = [
    http.createHttpProxyServer(options),
    socks.createSocksProxyServer(options),
  ];
  return {
    http: (stream) => void httpServer.emit('connection', stream),
    // It needs no more of a socket than this.
    socks: (stream) => socksServer.handleConnection(Object.assign(stream, { setNoDelay() {} }) as Socket),
  };
}

export interface BlockedHost {
  host: string;
  port: number;
  /** Such as "host is not on the allow list". */
  reason: string;
}

export const UNLISTED = 'host is not on the allow list';
const DENIED = 'host is on the deny list';

export interface SandboxProxySetup {
  config: SrtConfig;
  password: string;
  /** For srt's socket. */
  scratch: string;
  onBlocked?: (blocked: BlockedHost) => void;
  /** Decides on a host that neither list names: the reason to refuse it, or null. Default: it is refused. */
  whyRefused?: (endpoint: Endpoint) => Promise<string | null>;
}

export interface SandboxProxy {
  /** Takes a connection in either protocol. */
  serve(socket: Socket): void;
  /** Takes effect for new connections. Throws, and changes nothing, if srt refuses an entry. */
  updateDomains(domains: Domains): void;
  close(): void;
}

/** It decides as srt's manager does, with srt's own matchers. */
export async function startSandboxProxy(setup: SandboxProxySetup): Promise<SandboxProxy> {
  const { config, password, onBlocked, whyRefused } = setup;
  const [[http, socks, upstream, guards], { createMuxProxyServer }, patterns, srt] = await Promise.all([
    loadParts(),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/mux-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js'),
    import('@anthropic-ai/sandbox-runtime'),
  ]);
  let { network } = config;
  let guard = guards.createResolvedAddressGuard(network);
  const isIn = (list: readonly string[], { host, port }: Endpoint): boolean => {
    const name = upstream.canonicalizeHost(host) ?? host;
    return list.some((pattern) => patterns.matchesDomainPatternWithPort(name, port, pattern));
  };
  const judge = async (endpoint: Endpoint): Promise<string | null> => {
    if (!upstream.isValidHost(endpoint.host)) return 'malformed host';
    if (isIn(network.deniedDomains, endpoint)) return DENIED;
    if (isIn(network.allowedDomains, endpoint)) return null;
    return whyRefused ? whyRefused(endpoint).catch(() => UNLISTED) : UNLISTED;
  };
  const admits = async (endpoint: Endpoint, explain?: (reason: string) => void): Promise<boolean> => {
    const reason = await judge(endpoint);
    if (reason === null) return true;
    onBlocked?.({ ...endpoint, reason });
    explain?.(reason);
    return false;
  };
  const shared = {
    proxyAuthToken: password,
    parentProxy: upstream.resolveParentProxy(network.parentProxy),
    lookupFor:
      (port: number): LookupFunction =>
      (host, options, callback) =>
        guard.lookupFor(port)(host, options, (error, address, family) => {
          if (guards.isResolvedAddressDenied(error)) onBlocked?.({ host, port, reason: error.reason });
          callback(error, address, family);
        }),
  };
  const httpServer = http.createHttpProxyServer({
    ...shared,
    filter: (port, host, _socket, _command, explain) => admits({ host, port }, explain),
  });
  const socksServer = socks.createSocksProxyServer({
    ...shared,
    filter: (port, host) => admits({ host, port }),
    // A client with no password is refused in any case. For a denied host it is told why.
    probeUnauthenticated: (port, host) => {
      if (!isIn(network.deniedDomains, { host, port })) return Promise.resolve({});
      onBlocked?.({ host, port, reason: DENIED });
      return Promise.resolve({ deniedReason: DENIED });
    },
  });
  const mux = createMuxProxyServer({
    httpServer,
    handleSocksConnection: (socket) => socksServer.handleConnection(socket),
  });
  const restore = setEnvironment({ TMPDIR: setup.scratch });
  await mux.listenHttpBackend().finally(restore);
  return {
    serve: (socket) => void mux.server.emit('connection', socket),
    updateDomains({ allowedDomains, deniedDomains }) {
      const next = { ...config, network: { ...network, allowedDomains, deniedDomains } };
      guard = guards.createResolvedAddressGuard(checked(srt.SandboxRuntimeConfigSchema, next).network);
      network = next.network;
    },
    close: () => void mux.close(),
  };
}
