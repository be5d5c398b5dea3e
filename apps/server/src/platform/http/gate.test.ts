import type { Authenticators } from './authentication.js';
import { serverRoutes } from '@lockstep/protocol';
import { fastify } from 'fastify';
import { expect, test } from 'vitest';
import { Log } from '../log.js';
import { Gate } from './gate.js';

test('a route that declares no access cannot be registered', () => {
  const server = fastify({ exposeHeadRoutes: false });
  const gate = new Gate(new Log('error'));
  gate.guard(server, {} as Authenticators);
  expect(() => server.get('/open', () => 'open')).toThrow('GET /open declares no access');
  server.get('/healthz', { config: { endpoint: { route: serverRoutes.health } } }, () => 'ok');
  expect(gate.routes).toEqual([serverRoutes.health]);
});
