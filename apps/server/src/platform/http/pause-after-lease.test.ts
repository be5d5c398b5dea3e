import { once } from 'node:events';
import { connect, type AddressInfo, type Socket } from 'node:net';
import { agentRoutes } from '@lockstep/protocol';
import { fastify } from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { precedence } from '../traffic/precedence.js';
import { MANY_LEASES, pauseAfterLease } from './pause-after-lease.js';

test("a device's next poll is read only once a publish's leases are out; other connections are read meanwhile", async () => {
  const server = fastify({ forceCloseConnections: true });
  onTestFinished(() => server.close());
  pauseAfterLease(server);
  const read: string[] = [];
  server.post('/:name', { config: { endpoint: { route: agentRoutes.poll } } }, ({ url }) => read.push(url));
  await server.listen({ host: '127.0.0.1', port: 0 });
  const open = (): Socket => connect((server.server.address() as AddressInfo).port, '127.0.0.1');
  const call = (socket: Socket, name: string): Promise<unknown> => {
    socket.write(
      `POST /${name} HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\n{}`,
    );
    return once(socket, 'data');
  };

  const device = open();
  await call(device, 'quiet');
  for (let count = 0; count < MANY_LEASES; count++) precedence.leases.begin();
  await call(device, 'leased');
  const again = call(device, 'again');
  for (const name of ['other', 'another']) await call(open(), name);
  for (let count = 0; count < MANY_LEASES; count++) precedence.leases.end();
  await again;
  expect(read).toEqual(['/quiet', '/leased', '/other', '/another', '/again']);
});
