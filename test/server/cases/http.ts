import * as protocol from '@lockstep/protocol';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { outcome } from '../admin.fixture.js';

export const ACCESS = {
  'GET /v1/audit/range': 'reader',
  'GET /v1/audit/chain': 'reader',
  'GET /v1/audit/export': 'reader',
  'GET /v1/audit/check': 'reader',
  'GET /v1/compliance/summary': 'reader',
  'GET /v1/compliance/report': 'reader',
  'GET /v1/compliance/bundle': 'reader',
  'GET /v1/alerts/status': 'reader',
  'POST /v1/alerts/test': 'admin',
  'GET /v1/pools': 'reader',
  'POST /v1/devices/{id}/clear-clone': 'admin',
  'POST /v1/devices/{id}/export': 'admin',
  'GET /v1/keys': 'reader',
  'GET /metrics': 'reader',
  'GET /v1/sign-in': 'public',
  'GET /v1/sign-in/start': 'public',
  'GET /v1/sign-in/callback': 'public',
  'POST /v1/sign-in/token': 'public',
  'GET /v1/sign-in/done': 'reader',
  'POST /v1/sign-in/browser': 'reader',
  'DELETE /v1/session': 'reader',
  'POST /v1/agent/exceptions': 'device',
  'GET /v1/exceptions': 'reader',
  'POST /v1/exceptions/{id}/approve': 'approver',
  'POST /v1/exceptions/{id}/deny': 'approver',
  'POST /v1/exceptions/{id}/revoke': 'approver',
  'POST /v1/exceptions/{id}/renew': 'approver',
  'POST /v1/exceptions/{id}/promote': 'author',
  'GET /v1/rollouts': 'reader',
  'GET /v1/rollouts/{id}': 'reader',
  'POST /v1/rollouts/{id}/pause': 'author',
  'POST /v1/rollouts/{id}/resume': 'author',
  'POST /v1/rollouts/{id}/abort': 'author',
  'POST /v1/deliveries': 'reader',
  'GET /v1/monitors': 'reader',
  'GET /v1/monitors/{name}': 'reader',
  'GET /v1/monitors/{name}/traffic': 'reader',
  'GET /v1/policies/{name}/suggestions': 'reader',
  'GET /v1/policies/{name}/entry': 'reader',
  'DELETE /v1/monitors/{name}': 'author',
  'GET /v1/people': 'reader',
  'PUT /v1/people/{name}/roles/{role}': 'admin',
  'DELETE /v1/people/{name}/roles/{role}': 'admin',
  'DELETE /v1/people/{name}': 'admin',
  'POST /v1/people/confirm': 'admin',
  'POST /v1/tokens/confirm': 'admin',
  'POST /v1/enrollments/confirm': 'admin',
  'GET /v1/tokens': 'reader',
  'POST /v1/tokens': 'admin',
  'POST /v1/tokens/claim': 'reader',
  'POST /v1/tokens/{id}/revoke': 'admin',
  'GET /v1/settings': 'reader',
  'PUT /v1/settings/{name}': 'admin',
  'GET /v1/approvals': 'reader',
  'GET /v1/approvals/{id}': 'reader',
  'POST /v1/approvals/{id}/approve': 'approver',
  'POST /v1/approvals/{id}/deny': 'approver',
  'POST /v1/approvals/{id}/withdraw': 'reader',
  'GET /healthz': 'public',
  'GET /v1/openapi.json': 'public',
  'GET /v1/agent/keys': 'public',
  'POST /v1/agent/enroll': 'public',
  'POST /v1/agent/credential': 'public',
  'POST /v1/agent/poll': 'device',
  'PUT /v1/agent/thread-branches': 'device',
  'POST /v1/agent/pull-requests': 'device',
  'POST /v1/forges/{host}/webhook': 'public',
  'POST /v1/agent/reports': 'device',
  'GET /v1/session': 'reader',
  'GET /v1/audit/events': 'reader',
  'POST /v1/backups': 'admin',
  'POST /v1/keys/rotate': 'admin',
  'POST /v1/keys/candidates': 'admin',
  'POST /v1/keys/sets': 'admin',
  'POST /v1/keys/root/export': 'admin',
  'POST /v1/keys/root/remove': 'admin',
  'POST /v1/keys/master/change': 'admin',
  'POST /v1/publications': 'author',
  'POST /v1/plans': 'reader',
  'POST /v1/drafts/check': 'reader',
  'POST /v1/drafts/ask': 'reader',
  'GET /v1/drafts/schema': 'reader',
  'GET /v1/ready-policies': 'reader',
  'GET /v1/policies/{name}/hardening': 'reader',
  'GET /v1/policies': 'reader',
  'GET /v1/policies/{name}': 'reader',
  'DELETE /v1/policies/{name}': 'author',
  'GET /v1/policies/{name}/revisions': 'reader',
  'GET /v1/policies/{name}/proof': 'reader',
  'GET /v1/policies/{name}/diff': 'reader',
  'GET /v1/lineup': 'reader',
  'POST /v1/policies/{name}/rollback': 'author',
  'POST /v1/enrollments': 'admin',
  'GET /v1/enrollments': 'reader',
  'POST /v1/enrollments/{id}/revoke': 'admin',
  'GET /v1/devices': 'reader',
  'GET /v1/devices/{id}': 'reader',
  'GET /v1/devices/{id}/changes': 'reader',
  'GET /v1/devices/{id}/events': 'reader',
  'POST /v1/labels/check': 'reader',
  'POST /v1/labels/check-selector': 'reader',
  'GET /v1/findings': 'reader',
  'GET /v1/overrides': 'reader',
  'GET /v1/overrides/{id}/people': 'reader',
  'GET /v1/extensions': 'reader',
  'GET /v1/extensions/holders': 'reader',
  'POST /v1/agent/activity': 'device',
  'GET /v1/activity': 'reader',
  'GET /v1/activity/trend': 'reader',
  'GET /v1/activity/people': 'reader',
  'GET /v1/activity/sessions': 'reader',
  'GET /v1/activity/changes': 'reader',
  'GET /v1/activity/export': 'reader',
  'GET /v1/compliance/sessions': 'reader',
  'POST /v1/activity/dismissals': 'author',
  'GET /v1/overview': 'reader',
  'GET /v1/overview/trend': 'reader',
  'GET /v1/overview/awaiting': 'reader',
  'PATCH /v1/devices/{id}/labels': 'admin',
  'POST /v1/devices/{id}/revoke': 'admin',
  'PATCH /v1/devices/{id}': 'admin',
  'POST /v1/devices/{id}/retire': 'admin',
  'POST /v1/devices/{id}/prove': 'admin',
  'GET /v1/compliance/scope': 'reader',
  'GET /v1/compliance/devices': 'reader',
  'GET /v1/compliance/records': 'reader',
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

  test('serves and describes every route of the protocol', async () => {
    const { paths } = await raw('GET', '/v1/openapi.json');
    const tables = Object.entries(protocol).filter(([name]) => name.endsWith('Routes'));
    const routes = tables.flatMap(([, table]) => Object.values(table as Record<string, protocol.Route>));
    expect(routes).toHaveLength(Object.keys(ACCESS).length);
    for (const { method, path, summary } of routes) {
      expect(paths[path.replace(/:(\w+)/g, '{$1}')][method.toLowerCase()].summary).toBe(summary);
    }
    expect(Object.keys(paths['/metrics'].get.responses[200].content)).toEqual(['text/plain']);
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
