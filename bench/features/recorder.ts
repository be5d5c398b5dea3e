// A relay in front of the server, which notes the routes that are called and for how long a call is open.
import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export class Recorder {
  /** Each call that succeeded, as "GET /v1/devices/1". */
  readonly calls = new Set<string>();
  /** The time so far during which at least one call was open. */
  busyMs = 0;
  open = 0;
  private since = 0;
  private readonly relay = createServer((call, reply) => this.pass(call, reply));

  private constructor(private readonly server: string) {}

  static async before(server: string): Promise<Recorder> {
    const recorder = new Recorder(server);
    await once(recorder.relay.listen(0, '127.0.0.1'), 'listening');
    return recorder;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.relay.close().closeAllConnections();
  }

  private pass(call: IncomingMessage, reply: ServerResponse): void {
    const { method, headers, url = '' } = call;
    // It also stands in for the receiver of the server's webhook.
    if (url === '/webhook') return void call.resume().on('end', () => reply.end());
    const [path = ''] = url.split('?');
    if (path.startsWith('/v1/') || path === '/metrics' || path === '/healthz') {
      if (this.open++ === 0) this.since = performance.now();
      reply.once('close', () => {
        if (--this.open === 0) this.busyMs += performance.now() - this.since;
        if (reply.headersSent && reply.statusCode < 300) this.calls.add(`${method} ${path}`);
      });
    }
    const onward = request(this.server + url, { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    call.pipe(onward.on('error', () => reply.destroy()));
  }
}
