// The floor for a publish: `node:http`, with no database and no checks. It parks polls, and signs a lease for each.
// It reads a report, parses the JSON around it and answers `stored`, but neither verifies nor keeps it.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { PolicyContent, PolicyRef } from '@lockstep/model';
import { agentRoutes, type Poll } from '@lockstep/protocol';
import * as trust from '@lockstep/trust';
import { offer } from './remote.js';

const KEY_SET = 1;
const newSigner = async (): Promise<trust.Signer> => trust.signerFor(await trust.generateKey());
const [root, signer] = [await newSigner(), await newSigner()];
const keySet = { number: KEY_SET, issuedAt: new Date().toISOString() };
const keys: trust.KeyBundle = {
  rootChain: [],
  keySet: await trust.signKeySet({ ...keySet, keys: [{ key: signer.publicKey, revokedAt: null }] }, root),
};

interface Device {
  id: string;
  /** The name of its policy. */
  policy: string;
}

type Revisions = Map<string, { policy: PolicyRef; revision: string }>;

export class BareServer {
  private readonly devices = new Map<string | undefined, Device>();
  private readonly parked = new Map<ServerResponse, { device: Device; timer: NodeJS.Timeout }>();
  private live: Revisions = new Map();
  private next: Revisions = new Map();

  async listen(): Promise<{ url: string; keys: trust.KeyBundle; root: string }> {
    const server = createServer((request, response) => {
      void json(request).then(
        (body) => {
          if (request.url === agentRoutes.report.path)
            return reply(response, { missing: [], results: [{ outcome: 'stored' }] });
          return this.poll(this.devices.get(request.headers.authorization) as Device, body as Poll, response);
        },
        () => response.destroy(),
      );
    });
    server.keepAliveTimeout = 72_000;
    await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
    return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, keys, root: root.id };
  }

  enrol(devices: (Device & { credential: string })[]): void {
    for (const device of devices) this.devices.set(`Bearer ${device.credential}`, device);
  }

  /** Signs the revisions that `release` puts in force, and gives them. */
  async prepare(revision: number, contents: PolicyContent[]): Promise<PolicyRef[]> {
    this.next = new Map();
    for (const content of contents) {
      const signed = { revision, author: 'admin', createdAt: new Date().toISOString(), content };
      const policy = { name: content.name, revision, digest: trust.digestOf(content) };
      this.next.set(content.name, { policy, revision: await trust.signRevision(signed, signer) });
    }
    return [...this.next.values()].map(({ policy }) => policy);
  }

  release(): void {
    this.live = this.next;
    for (const [response, { device, timer }] of this.parked) {
      clearTimeout(timer);
      void this.lease(device, response);
    }
    this.parked.clear();
  }

  private poll(device: Device, { policy, waitSeconds }: Poll, response: ServerResponse): void {
    if (policy?.digest !== this.live.get(device.policy)?.policy.digest)
      return void this.lease(device, response);
    const timer = setTimeout(() => {
      this.parked.delete(response);
      reply(response, { offer: null });
    }, waitSeconds * 1000);
    this.parked.set(response, { device, timer });
  }

  private async lease({ id, policy: name }: Device, response: ServerResponse): Promise<void> {
    const { policy = null, revision } = this.live.get(name) ?? {};
    const now = Date.now();
    const issuedAt = new Date(now).toISOString();
    const expiresAt = new Date(now + trust.LEASE_LIFETIME_MS).toISOString();
    const terms = { device: id, keySet: KEY_SET, sequence: now, issuedAt, expiresAt, policy };
    reply(response, { offer: { keys, lease: await trust.signLease(terms, signer), revision } });
  }
}

function reply(response: ServerResponse, body: object): void {
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
}

offer(new BareServer());
