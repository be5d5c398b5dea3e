// srt's HTTP and SOCKS proxies without a sandbox. They listen nowhere: each connection is handed in as a stream.
// These parts are not in srt's public API, which has no proxy without a port and a password of its own.
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Endpoint } from '@lockstep/settings';
import type { Domains } from './manager.js';

export type Protocol = 'http' | 'socks';

interface Setup {
  /** Decides each request. */
  admits: (endpoint: Endpoint) => Promise<boolean>;
  /** A name may resolve to a local address only where these list that address. */
  domains: () => Domains;
}

/** The upstream proxy comes from this process's environment, as it does for a sandbox. */
export async function startProxy({
  admits,
  domains,
}: Setup): Promise<Record<Protocol, (stream: Duplex) => void>> {
  const [http, socks, upstream, guard] = await Promise.all([
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/socks-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
  ]);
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
