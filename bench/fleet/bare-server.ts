// The floor for a publish: `node:http`, no database and no checks. It parks polls, and signs a lease for each.
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { PolicyRef } from '@lockstep/model';
import { generateKey, LEASE_LIFETIME_MS, signerFor, signLease, type Offer } from '@lockstep/trust';

interface Release extends Omit<Offer, 'lease'> {
  policy: PolicyRef;
  keySet: number;
}

const signer = await signerFor(await generateKey());
const parked = new Map<string, ServerResponse>();

async function offer(
  device: string,
  response: ServerResponse,
  { policy, keySet, keys, revision }: Release,
): Promise<void> {
  const now = Date.now();
  const [issuedAt, expiresAt] = [
    new Date(now).toISOString(),
    new Date(now + LEASE_LIFETIME_MS).toISOString(),
  ];
  const lease = await signLease({ device, keySet, sequence: now, issuedAt, expiresAt, policy }, signer);
  response
    .setHeader('content-type', 'application/json')
    .end(JSON.stringify({ offer: { keys, lease, revision } }));
}

const server = createServer((request, response) => {
  if (request.url === '/parked') return void response.end(String(parked.size));
  void json(request).then((body) => {
    if ((body as { waitSeconds?: number }).waitSeconds === 0) return response.end('{"offer":null}');
    // The end of the credential, which is as long as a device's id.
    if (request.url !== '/publish')
      return parked.set(request.headers.authorization?.slice(-36) ?? '', response);
    response.end();
    for (const [device, waiting] of parked) void offer(device, waiting, body as Release);
    return parked.clear();
  });
});
server.keepAliveTimeout = 72_000;
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
