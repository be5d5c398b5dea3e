// A TCP proxy on loopback that balances connections over some ports, and breaks them on request.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export interface Link {
  client: Socket;
  /** Null for a connection that was accepted and never passed on. */
  upstream: Socket | null;
  /** The client's first bytes. */
  greeting: string;
  /** What the client has sent since the last bytes that it got. */
  unanswered: string;
  /** Nothing passes either way, not even a close, as when a firewall forgets a connection. */
  silent: boolean;
}

export const isPolling = ({ unanswered }: Link) => /^POST \S+\/poll /.test(unanswered);
export const isReporting = ({ unanswered }: Link) => /^POST \S+\/reports [^]*\]\}$/.test(unanswered);

/** `onAnswer` gets each request with the first bytes of its reply. */
export async function startProxy(ports: number[], onAnswer?: (request: string, reply: string) => void) {
  const links = new Set<Link>();
  let turn = 0;

  async function reach(first: number) {
    for (const index of ports.keys()) {
      const socket = connect({
        host: '127.0.0.1',
        port: ports[(first + index) % ports.length]!,
        noDelay: true,
      });
      if (await once(socket, 'connect').catch(() => null)) return socket;
    }
    return null;
  }

  async function carry(client: Socket) {
    const link: Link = { client, upstream: null, greeting: '', unanswered: '', silent: proxy.deaf };
    links.add(link);
    client.on('error', () => {});
    if (!link.silent) link.upstream = await reach(turn++);
    const { upstream } = link;
    if (!links.has(link) || client.destroyed || (!link.silent && !upstream)) return end(link);
    client.on('data', (bytes: Buffer) => {
      link.greeting ||= bytes.toString('latin1');
      link.unanswered += bytes.toString('latin1');
      if (!link.silent) upstream?.write(bytes);
    });
    client.on('close', () => link.silent || end(link));
    upstream?.on('data', (bytes: Buffer) => {
      if (link.silent) return;
      onAnswer?.(link.unanswered, bytes.toString('latin1'));
      link.unanswered = '';
      client.write(bytes);
    });
    upstream?.on('error', () => {}).on('close', () => link.silent || client.end());
    if (proxy.holding) upstream?.pause();
  }

  function end(link: Link) {
    links.delete(link);
    link.client.destroy();
    link.upstream?.destroy();
  }

  const server = createServer({ noDelay: true }, (client) => void carry(client)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const proxy = {
    port,
    url: `http://127.0.0.1:${port}`,
    /** While set, it accepts new connections and never answers them. */
    deaf: false,
    /** While set, what a new connection is sent piles up until its `upstream` is resumed. */
    holding: false,
    /** The connections that their clients still hold. */
    links: (which: (link: Link) => boolean = () => true) =>
      [...links].filter((link) => !link.client.destroyed && which(link)),
    /** This and `drop` say how many connections they broke. */
    silence: (which?: (link: Link) => boolean) =>
      proxy.links(which).map((link) => (link.silent = true)).length,
    drop: (which?: (link: Link) => boolean) => proxy.links(which).map(end).length,
    close() {
      server.close();
      links.forEach(end);
    },
  };
  return proxy;
}
