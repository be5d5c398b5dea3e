import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { lockFile, makeFolder, writeAtomic, type FileLock } from '@lockstep/disk';
import { isLoopback, LOCAL_ACCESS_FILE, type LocalAccess as AccessFile } from '@lockstep/protocol';
import { newSecret, sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import {
  connectionLimits,
  connectionRefuser,
  Log,
  reasonOf,
  ServerConfig,
  urlOf,
  type Tls,
} from '../../platform/index.js';

const TAKEOVER_MS = 1000;

/**
 * Lets the account that runs the server use it as the first admin, with no login, through a file that only that account can read.
 * Its token is never stored and dies with the process. Replicas that share a data folder take turns at the file.
 */
@Injectable()
export class LocalAccess {
  private readonly token = `lsl1.${newSecret()}`;
  private readonly hash = sha256Hex(this.token);
  private lock: FileLock | null = null;
  private takeover: NodeJS.Timeout | undefined;
  private loopbackListener: Server | undefined;

  constructor(
    private readonly config: ServerConfig,
    private readonly log: Log,
  ) {}

  issued(hash: string): boolean {
    return hash === this.hash;
  }

  async open(fastify: FastifyInstance): Promise<void> {
    const { dataDir, tls } = this.config;
    try {
      makeFolder(dataDir, 0o700);
      this.lock = await lockFile(join(dataDir, 'local-access.lock'));
      if (!this.lock) {
        this.takeover = setTimeout(() => void this.open(fastify), TAKEOVER_MS).unref();
        return;
      }
      const address = localAddress(fastify.server.address() as AddressInfo, tls) ?? {
        url: await this.listenOnLoopback(fastify),
      };
      writeAtomic(join(dataDir, LOCAL_ACCESS_FILE), JSON.stringify({ ...address, token: this.token }), 0o600);
    } catch (error) {
      this.lock?.release();
      this.lock = null;
      this.log.warn(
        { reason: reasonOf(error) },
        `cannot write ${LOCAL_ACCESS_FILE}; commands here will need a token`,
      );
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.takeover);
    if (this.lock) rmSync(join(this.config.dataDir, LOCAL_ACCESS_FILE), { force: true });
    this.lock?.release();
    if (this.loopbackListener) await once(this.loopbackListener.close(), 'close');
  }

  /** The same routes behind the same tokens, in plain HTTP on a free loopback port. */
  private async listenOnLoopback(fastify: FastifyInstance): Promise<string> {
    const { requestMs } = this.config;
    const listener = createServer(connectionLimits(requestMs), (request, response) =>
      fastify.routing(request, response),
    );
    listener.on('clientError', connectionRefuser(requestMs));
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    this.loopbackListener = listener;
    return urlOf('http', '127.0.0.1', (listener.address() as AddressInfo).port);
  }
}

const LOOPBACK_OF_WILDCARD: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/**
 * How a client on this machine reaches the main listener. Null when a client would refuse that address or its
 * certificate.
 */
function localAddress(
  { address, port }: AddressInfo,
  tls: Tls | undefined,
): Omit<AccessFile, 'token'> | null {
  const ip = LOOPBACK_OF_WILDCARD[address] ?? address;
  if (!isLoopback(ip)) return null;
  if (!tls) return { url: urlOf('http', ip, port) };
  // A client can take only a self-signed certificate as its own authority.
  const certificate = new X509Certificate(tls.cert);
  if (!certificate.verify(certificate.publicKey)) return null;
  const host = [ip, 'localhost'].find((name) =>
    isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name),
  );
  return host ? { url: urlOf('https', host, port), certificate: certificate.toString() } : null;
}
