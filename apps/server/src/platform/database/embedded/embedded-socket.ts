import { Duplex } from 'node:stream';
import { callbackify } from 'node:util';
import type { PGlite } from '@electric-sql/pglite';

/** AuthenticationOk, then ReadyForQuery with no transaction open. */
const GREETING = Buffer.from('R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I', 'latin1');
const TERMINATE = 'X'.charCodeAt(0);

/** Stands in for `pg`'s TCP socket, so that the embedded database opens no port. */
export class EmbeddedSocket extends Duplex {
  private greeted = false;

  constructor(private readonly engine: PGlite) {
    super();
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  setNoDelay(): void {}
  ref(): void {}
  unref(): void {}
  override _read(): void {}

  /** `pg` corks the messages of one query, so they arrive together and run as one. */
  override _writev(writes: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    callbackify(() => this.exchange(Buffer.concat(writes.map(({ chunk }) => chunk))))(done);
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }

  private async exchange(messages: Buffer): Promise<void> {
    if (!this.greeted) {
      this.greeted = true;
      // The session outlives its connections: the last one may have left a transaction open.
      await this.engine.exec('ROLLBACK');
      this.reply(GREETING);
    } else if (messages[0] !== TERMINATE) {
      const parts: Buffer[] = [];
      // Not `execProtocolRaw`, which also parses each reply and keeps it in memory.
      await this.engine.execProtocolRawStream(messages, {
        onRawData: (bytes) => parts.push(Buffer.from(bytes)),
      });
      this.reply(Buffer.concat(parts));
    }
  }

  /** Through the event loop, so that a run of queries does not starve sockets and timers. */
  private reply(bytes: Buffer): void {
    setImmediate(() => {
      if (!this.writableEnded) this.push(bytes);
    });
  }
}
