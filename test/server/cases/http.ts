import * as protocol from '@lockstep/protocol';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { outcome } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

const ACCESS = {
  'GET /healthz': 'public',
  'GET /v1/openapi.json': 'public',
  'GET /v1/agent/keys': 'public',
  'POST /v1/agent/enroll': 'public',
  'POST /v1/agent/credential': 'public',
  'POST /v1/agent/poll': 'device',
  'POST /v1/agent/reports': 'device',
  'GET /v1/session': 'admin',
  'GET /v1/audit/events': 'admin',
  'GET /v1/audit/range': 'admin',
  'GET /v1/audit/chain': 'admin',
  'GET /v1/keys': 'admin',
  'POST /v1/keys/rotate': 'admin',
  'POST /v1/keys/candidates': 'admin',
  'POST /v1/keys/sets': 'admin',
  'POST /v1/keys/root/export': 'admin',
  'POST /v1/keys/root/remove': 'admin',
  'POST /v1/keys/master/change': 'admin',
  'GET /metrics': 'admin',
  'POST /v1/publications': 'admin',
  'POST /v1/plans': 'admin',
  'GET /v1/rollouts': 'admin',
  'GET /v1/rollouts/{id}': 'admin',
  'POST /v1/rollouts/{id}/pause': 'admin',
  'POST /v1/rollouts/{id}/resume': 'admin',
  'POST /v1/rollouts/{id}/abort': 'admin',
  'POST /v1/deliveries': 'admin',
  'GET /v1/monitors': 'admin',
  'GET /v1/monitors/{name}': 'admin',
  'DELETE /v1/monitors/{name}': 'admin',
  'GET /v1/policies': 'admin',
  'GET /v1/policies/{name}': 'admin',
  'DELETE /v1/policies/{name}': 'admin',
  'GET /v1/policies/{name}/revisions': 'admin',
  'POST /v1/policies/{name}/rollback': 'admin',
  'POST /v1/enrollments': 'admin',
  'GET /v1/enrollments': 'admin',
  'POST /v1/enrollments/{id}/revoke': 'admin',
  'GET /v1/devices': 'admin',
  'GET /v1/devices/{id}': 'admin',
  'GET /v1/devices/{id}/changes': 'admin',
  'GET /v1/findings': 'admin',
  'PATCH /v1/devices/{id}/labels': 'admin',
  'POST /v1/devices/{id}/revoke': 'admin',
  'PATCH /v1/devices/{id}': 'admin',
  'POST /v1/devices/{id}/retire': 'admin',
  'GET /v1/compliance/scope': 'reader',
  'GET /v1/compliance/devices': 'reader',
  'GET /v1/compliance/revision': 'reader',
  'GET /v1/compliance/roster': 'reader',
  'GET /v1/compliance/evidence': 'reader',
};

export function httpCases(server: () => TestServer) {
  async function raw(method: string, path: string, body?: string, type = 'application/json') {
    const headers = {
      authorization: `Bearer ${server().token}`,
      ...(body !== undefined && { 'content-type': type }),
    };
    const response = await fetch(server().url + path, { method, body, headers });
    return { ...((await response.json()) as any), type: response.headers.get('content-type') };
  }

  test('starts with no policies', async () => {
    expect(await server().client.call(protocol.policyRoutes.list, {})).toEqual([]);
    expect(await server().client.call(protocol.serverRoutes.health, {})).toEqual({ status: 'ok' });
  });

  test('every registered route opens to its pinned callers and no others', async () => {
    const tokens = {
      none: '',
      wrong: 'x'.repeat(43),
      device: (await enrolled(server())).credential,
      admin: server().token,
    };
    // The document is made from the routes that Fastify registered.
    const { paths } = await raw('GET', '/v1/openapi.json');
    const found: Record<string, string> = {};
    for (const [path, item] of Object.entries<object>(paths)) {
      for (const method of Object.keys(item).map((each) => each.toUpperCase())) {
        const admitted = [];
        for (const [caller, token] of Object.entries(tokens)) {
          const headers = token ? { authorization: `Bearer ${token}` } : undefined;
          const response = await fetch(server().url + path.replace(/\{\w+\}/, 'absent'), { method, headers });
          if (!(await response.text()).includes('"code":"unauthorized"')) admitted.push(caller);
          expect(response.status).toBeLessThan(500);
        }
        found[`${method} ${path}`] = admitted.length === 4 ? 'public' : admitted.join();
      }
    }
    expect(found).toEqual(ACCESS);
  });

  test('serves and describes every route of the protocol', async () => {
    const { paths } = await raw('GET', '/v1/openapi.json');
    const tables = Object.entries(protocol).filter(([name]) => name.endsWith('Routes'));
    const routes = tables.flatMap(([, table]) => Object.values(table as Record<string, protocol.Route>));
    expect(routes).toHaveLength(Object.keys(ACCESS).length);
    for (const { method, path, summary } of routes) {
      expect(paths[path.replace(/:(\w+)/g, '{$1}')][method.toLowerCase()].summary).toBe(summary);
    }
    const { schema } = paths['/v1/enrollments'].post.requestBody.content['application/json'];
    expect(schema.properties.uses).toMatchObject({ type: 'integer', minimum: 1, default: 1 });
    expect(paths['/v1/policies/{name}'].get.parameters).toMatchObject([
      { name: 'name', in: 'path', required: true },
      { name: 'revision', in: 'query', required: false },
    ]);
  });

  test.each([
    ['POST', '/v1/enrollments', '{"uses":0}', 'body.uses'],
    ['POST', '/v1/enrollments', '{"uses":', 'body'],
    ['POST', '/v1/enrollments', '{"__proto__":{"uses":2}}', 'body'],
    ['POST', '/v1/enrollments', '{"labels":{"a b":"c"}}', 'a label key'],
    ['POST', '/v1/enrollments', '{"labels":{"a":"\\u0000"}}', 'body.labels.a'],
    ['POST', '/v1/enrollments', '{"labels":{"a":"\\ud800"}}', 'body.labels.a'],
    ['GET', '/v1/policies/a%00b', undefined, 'params.name'],
    ['GET', `/v1/policies/${'a'.repeat(201)}`, undefined, 'params.name'],
    ['GET', '/v1/policies/%ED%A0%80', undefined, 'url'],
    ['GET', '/v1/devices?name=%00', undefined, 'query.name'],
    ['GET', '/v1/devices?cursor=x', undefined, 'query.cursor'],
    ['GET', '/v1/devices/7', undefined, 'params.id'],
  ])('names the field at fault: %s %s %s', async (method, path, body, field) => {
    expect(await raw(method, path, body)).toMatchObject({
      status: 400,
      code: 'invalid-request',
      detail: expect.stringContaining(field),
      type: expect.stringContaining('application/problem+json'),
    });
  });

  test('an unknown route, another media type and deep nesting each get a problem', async () => {
    expect(await raw('GET', '/v1/nothing')).toMatchObject({ status: 404, code: 'not-found' });
    expect(await raw('POST', '/v1/enrollments', 'a=b', 'text/csv')).toMatchObject({
      code: 'unsupported-media-type',
    });
    const deep = `{"labels":${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
    expect(await raw('POST', '/v1/enrollments', deep)).toMatchObject({ code: 'invalid-request' });
  });

  test("a body over its route's limit is refused, and the sender hears why", async () => {
    const { client } = server();
    const enroll = (size: number) =>
      client.call(protocol.agentRoutes.enroll, { body: { token: 't', proof: 'x'.repeat(size) } });
    expect(await outcome(enroll(20_000))).toBe('413 too-large');
    expect(await outcome(enroll(100))).toBe('400 invalid-proof');
    const policies = [{ file: 'a.yaml', text: 'x'.repeat(17 * 1024 * 1024) }];
    expect(await outcome(client.call(protocol.policyRoutes.publish, { body: { policies } }))).toBe(
      '413 too-large',
    );
  });
}
