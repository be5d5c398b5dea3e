// One kept-alive HTTP connection, at a fraction of what `node:http` costs a client. A reply must give its length.
import { connect, type Socket, type TcpNetConnectOpts } from 'node:net';
import { connect as connectTls, type SecureContext } from 'node:tls';

/** Where a device calls, and from where. */
export interface Line {
  host: string;
  port: number;
  /** A loopback address of the device's own, so that a fleet cannot run out of ports. */
  localAddress: string;
  credential: string;
  /** As an agent does, a device resumes its last TLS session. */
  tls?: { secureContext: SecureContext; session?: Buffer };
}

/** A failure after which an agent would try again. */
export class Unanswered extends Error {
  constructor(
    readonly why: 'overloaded' | 'timed out' | 'cut off',
    readonly retryAfterMs = 0,
  ) {
    super(why);
  }
}

interface Caller {
  take: (body: Buffer) => void;
  reject: (error: unknown) => void;
}

/** Node's HTTP agent closes a connection that is unused for this long. */
const IDLE_MS = 5000;
/** Every connection reads into this, so a reply that arrives whole is never copied. */
const INBOX = Buffer.allocUnsafe(64 * 1024);

export class Wire {
  private static readonly all = new Set<Wire>();
  private readonly socket: Socket;
  private partial: Buffer | undefined;
  private caller: Caller | undefined;
  private endsAt = Infinity;

  static {
    // One timer for all is much cheaper than one for each call.
    setInterval(() => {
      const now = performance.now();
      for (const wire of Wire.all) wire.closeIfDue(now);
    }, 500).unref();
  }

  constructor(private readonly line: Line) {
    const { host, port, localAddress, tls } = line;
    const onread = { buffer: INBOX, callback: this.receive.bind(this) };
    const options: TcpNetConnectOpts = { host, port, localAddress, noDelay: true, onread };
    this.socket = tls
      ? connectTls({ ...options, ...tls }).on('session', (session: Buffer) => (tls.session = session))
      : connect(options);
    const cutOff = this.close.bind(this, 'cut off');
    this.socket.on('error', cutOff).on('end', cutOff);
    Wire.all.add(this);
  }

  static closeAll(): void {
    for (const wire of Wire.all) wire.close('cut off');
  }

  get isClosed(): boolean {
    return this.socket.destroyed;
  }

  /** One call at a time. The bytes that `read` gets are good only until it returns. */
  post<T>(path: string, body: object, timeoutMs: number, read: (body: Buffer) => T): Promise<T> {
    const { host, port, credential } = this.line;
    const text = JSON.stringify(body);
    this.endsAt = performance.now() + timeoutMs;
    this.socket.write(
      `POST ${path} HTTP/1.1\r\naccept: application/json\r\ncontent-type: application/json\r\n` +
        `authorization: Bearer ${credential}\r\nHost: ${host}:${port}\r\nConnection: keep-alive\r\n` +
        `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
    );
    return new Promise((resolve, reject) => {
      const caller = (this.caller = { reject } as Caller);
      caller.take = (bytes) => resolve(read(bytes));
    });
  }

  close(why: Unanswered['why'] = 'cut off'): void {
    Wire.all.delete(this);
    this.socket.destroy();
    this.caller?.reject(new Unanswered(why));
    this.caller = undefined;
  }

  closeIfDue(now: number): void {
    if (this.endsAt < now) this.close('timed out');
  }

  private receive(size: number): boolean {
    const chunk = INBOX.subarray(0, size);
    const bytes = this.partial ? Buffer.concat([this.partial, chunk]) : chunk;
    const start = bytes.indexOf('\r\n\r\n') + 4;
    const head = bytes.toString('latin1', 0, start);
    if (start < 4 || bytes.length < start + Number(/^content-length: (\d+)/im.exec(head)?.[1])) {
      this.partial = bytes === chunk ? Buffer.from(chunk) : bytes;
      return true;
    }
    const { caller } = this;
    this.partial = this.caller = undefined;
    this.endsAt = performance.now() + IDLE_MS;
    try {
      caller?.take(bodyOf(head, bytes.subarray(start)));
    } catch (error) {
      caller?.reject(error);
    }
    if (/^connection: close/im.test(head)) this.close();
    return true;
  }
}

function bodyOf(head: string, body: Buffer): Buffer {
  const status = head.slice(9, 12);
  if (status === '200') return body;
  if (status === '408') throw new Unanswered('timed out');
  if (status !== '503' && status !== '429')
    throw new Error(`The server answered ${status}: ${body.toString()}`);
  throw new Unanswered('overloaded', 1000 * Number(/^retry-after: (\d+)/im.exec(head)?.[1] ?? 0));
}
