// One server with both destinations and a clock that the tests move. They are the steps of one story.
import { createHmac, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  alertRoutes,
  deviceRoutes,
  enrollmentRoutes,
  exceptionRoutes,
  policyRoutes,
} from '@lockstep/protocol';
import type { Report } from '@lockstep/trust';
import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { movableClock } from '../support/clock.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { CHECKOUT, lockstep, scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { auditOf, policy, publish, times } from './admin.fixture.js';
import {
  alertsAt,
  destinations,
  HOUR,
  isAlert,
  lock,
  MINUTE,
  SLACK_PATH,
  startReceiver,
  WEBHOOK_KEY,
  type Receiver,
} from './alerts.fixture.js';
import { enrolled, TestDevice } from './device.fixture.js';
import { independent, setRule } from './people.fixture.js';

const folder = scratch();
const clock = movableClock(join(folder.path, 'clock'));
let aheadMs = 0;
let databaseUrl: string;
let server: TestServer;
let webhook: Receiver;
let slack: Receiver;
let laptop: TestDevice;

const eventually = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
const titles = () => slack.taken.map(({ body }): string => body.text.replace(/\. <.*/, ''));
const report = (device: TestDevice, said: Partial<Report> = {}) =>
  device.report({ madeAt: new Date(Date.now() + aheadMs).toISOString(), ...said });

async function synced(hostname: string) {
  const device = await enrolled(server, { team: 'web' }, hostname);
  await device.sync();
  await report(device);
  return device;
}

/** Lets time pass once Slack's queue has read all that there is. Unless it is an outage, the server was up all along. */
async function pass(ms: number, { isOutage = false } = {}) {
  const unread = `SELECT FROM delivery_cursors WHERE queue = 'slack' AND (claim IS NOT NULL
    OR last_alert < (SELECT max(id) FROM alerts) OR last_event < (SELECT max(id) FROM audit_events))`;
  await eventually(async () => expect(await sql(databaseUrl, unread)).toEqual([]));
  aheadMs += ms;
  // The server's own check waits for the row, and so cannot come between the two moves.
  const client = new pg.Client(databaseUrl);
  await client.connect();
  await client.query(
    `BEGIN; UPDATE silence_watch SET seen_at = seen_at + interval '${isOutage ? 0 : ms} ms'`,
  );
  clock.pass(ms);
  await client.query('COMMIT');
  await client.end();
}

beforeAll(async () => {
  [webhook, slack, databaseUrl] = await Promise.all([startReceiver(), startReceiver(), migratedDatabase()]);
  server = await startServer({ databaseUrl, env: { ...destinations(webhook, slack), ...clock.env } });
  await publish(server, policy('web'));
  laptop = await synced('laptop');
});
afterAll(async () => {
  await server?.remove();
  webhook.close();
  slack.close();
  folder.remove();
});

test('each change in a queue of reports is an alert, signed and in order, and ordinary events are none', async () => {
  const [revoked, calm] = [await synced('revoked'), await synced('calm')];
  await enrolled(server, { team: 'web' }, 'new');
  await publish(server, policy('web', 'two.example.com'));
  await report(calm);
  await calm.sync();
  await report(calm, lock('domains', 'off'));
  for (const { id } of [revoked, calm]) await server.client.call(deviceRoutes.revoke, { params: { id } });
  const body = { labels: { team: 'web' }, ephemeral: true };
  const { token } = await server.client.call(enrollmentRoutes.create, { body });
  const job = await (await TestDevice.create(server, 'job')).enroll(token);
  await job.sync();
  await report(job);

  await server.client.call(deviceRoutes.set, {
    params: { id: laptop.id },
    body: { owner: 'dev@example.com' },
  });
  await laptop.sync();
  const trail = await auditOf(server);
  const at = new Date().toISOString();
  const edit = { kind: 'tampering', code: 'managed-file-edited', message: 'It was edited.', at } as const;
  const queue = [];
  for (const said of [lock('domains', 'broken'), lock('domains', 'broken'), { incidents: [edit] }])
    queue.push(await laptop.sign(said));
  await laptop.send(...queue);
  await laptop.send(...queue);
  await webhook.got('device.recovered');

  expect(alertsAt(webhook)).toEqual(['laptop lapsed', 'laptop tampered', 'laptop recovered']);
  const { headers, text, body: lapse } = await webhook.got('device.lapsed');
  expect(lapse.data).toEqual({
    device: laptop.id,
    hostname: 'laptop',
    owner: 'dev@example.com',
    labels: { team: 'web' },
    policy: laptop.trust.grant!.policy,
    verdict: 'non-compliant',
    cause: 'The domains lock is broken: A setting opens it.',
    faults: ['domains'],
    newFaults: ['domains'],
    url: `${server.url}/devices/${laptop.id}`,
  });
  const signed = `${String(headers['webhook-id'])}.${String(headers['webhook-timestamp'])}.${text}`;
  expect(headers['webhook-signature']).toBe(
    `v1,${createHmac('sha256', WEBHOOK_KEY).update(signed).digest('base64')}`,
  );
  expect(await auditOf(server)).toEqual(trail);
});

test("Slack gets one message for each fault, and waits as it asks while the webhook's alerts go on", async () => {
  const others = await times(11, (index) => synced(`<!here> ${index}`));
  await Promise.all(others.map((device) => report(device, lock('domains', 'broken'))));
  slack.refuses = () => [429, 'rate_limited', { 'retry-after': '900' }];
  await pass(2 * MINUTE);
  await server.running.prints(
    /"queue":"slack","reason":"It answered HTTP 429 \(rate_limited\).","retryMs":900000/,
  );
  await report(others[0]!);
  await webhook.until(() => alertsAt(webhook).includes('<!here> 0 recovered'));
  expect(slack.refused).toHaveLength(1);

  const status = await lockstep(['alerts', 'status'], { env: server.env });
  expect(status).toMatchObject({ code: 1, stdout: expect.stringMatching(/slack +failed[^]*HTTP 429/) });
  slack.refuses = () => undefined;
  await sql(databaseUrl, "UPDATE delivery_cursors SET held_until = now() WHERE queue = 'slack'");
  await slack.until(() => slack.taken.length === 2);
  expect(titles().sort()).toEqual([
    'Tampering was noticed on 1 device',
    'The domains lock lapsed on 12 devices',
  ]);
  expect((await slack.got('12 devices')).text).toMatch(
    /laptop \(dev@example.com\).*&lt;!here&gt;.*And 2 more/,
  );

  await pass(17 * MINUTE);
  await slack.got('2 devices recovered');
  for (const { id } of others) await server.client.call(deviceRoutes.revoke, { params: { id } });
});

test('a request reaches both with who, what and a link, though the webhook refuses alerts and Slack blocks', async () => {
  webhook.refuses = (post) => (isAlert(post) ? [400] : undefined);
  slack.refuses = ({ body }) =>
    body.blocks && body.text.includes('change') ? [400, 'invalid_blocks'] : undefined;
  await report(laptop, lock('readPaths', 'broken'));
  await webhook.until(() => webhook.refused.length);

  const asked = { kind: 'domain', reason: 'For <@U1>', seconds: 3600, user: 'dev', thread: null } as const;
  const requests = ['vendor', 'denied'].map((name) => ({
    ...asked,
    id: randomUUID(),
    value: `${name}.example.com`,
  }));
  await laptop.client.call(exceptionRoutes.exchange, { body: { requests, settled: [] } });
  await server.client.call(exceptionRoutes.deny, { params: { id: requests[1]!.id }, body: {} });
  await independent(server, 'approver', 'approver');
  await setRule(server.client, true);
  await server.client.submit(policyRoutes.publish, {
    body: { policies: [policy('web', 'wide.example.com')] },
  });

  const { body: exception } = await webhook.got('exception.requested');
  expect(exception.request).toEqual({
    who: 'dev',
    what: 'Open domain vendor.example.com for 1h',
    reason: 'For <@U1>',
    hostname: 'laptop',
    owner: 'dev@example.com',
    url: `${server.url}/approvals/exceptions?state=all&id=${requests[0]!.id}`,
  });
  const { previous: _, hash: __, ...event } = exception.data;
  expect(event).toEqual((await auditOf(server, requests[0]!.id))[0]);
  expect((await webhook.got('approval.requested')).body.request).toMatchObject({
    who: 'admin',
    what: expect.stringContaining('web'),
    url: `${server.url}/approvals`,
  });

  webhook.refuses = () => undefined;
  await pass(2 * MINUTE);
  expect((await slack.got('1 exception awaits')).text).toMatch(/dev on laptop.*vendor.*For &lt;@U1&gt;/);
  expect((await slack.got('1 change awaits')).body.blocks).toBeUndefined();
  await slack.got('The readPaths lock lapsed');
  await webhook.got('readPaths');
});

test("silence is an alert, but not the server's own, and Slack hears only of one that outlasts a long weekend", async () => {
  const [alerts, messages] = [alertsAt(webhook).length, slack.taken.length];
  const gone = await enrolled(server, {}, 'gone');
  await report(gone);
  await pass(10 * HOUR, { isOutage: true });
  await eventually(async () => {
    const [{ up_since: since }] = await sql(databaseUrl, 'TABLE silence_watch');
    expect(since - Date.now()).toBeGreaterThan(9 * HOUR);
  });
  await pass(HOUR);
  await report(laptop, lock('readPaths', 'broken'));
  await pass(HOUR + MINUTE);
  expect((await webhook.got('device.silent')).body.data).toMatchObject({
    hostname: 'gone',
    verdict: 'unknown',
    cause: expect.stringContaining('It has been silent since'),
  });

  await pass(64 * HOUR);
  await webhook.until(() => alertsAt(webhook).includes('laptop silent'));
  await report(laptop, lock('readPaths', 'broken'));
  await webhook.until(() => alertsAt(webhook).length === alerts + 3);
  expect(alertsAt(webhook).slice(alerts)).toEqual(['gone silent', 'laptop silent', 'laptop lapsed']);
  await pass(32 * HOUR);
  expect((await slack.got('stopped reporting')).text).toContain('gone');
  expect(titles().slice(messages)).toEqual(['1 device stopped reporting']);
});

test("a test message says why a destination fails, and nothing shows Slack's URL", async () => {
  const testAll = () => server.client.call(alertRoutes.test, {});
  expect((await testAll()).map(({ problem }) => problem)).toEqual([null, null]);
  await Promise.all([webhook.got('alert.test'), slack.got('Test message')]);
  slack.refuses = () => [410, 'channel_is_archived'];
  expect((await testAll())[1]!.problem).toMatch(/^It answered HTTP 410 \(channel_is_archived\). Unarchive/);
  slack.refuses = () => [404, `Cannot POST ${SLACK_PATH}`];
  const results = await testAll();
  expect(results[1]!.problem).toContain('HTTP 404.');
  const shown = JSON.stringify([results, await server.client.call(alertRoutes.status, {})]);
  expect(shown + server.running.output()).not.toContain('the-secret-part');
});

test("the server serves every metric and label value that Prometheus's rules name", async () => {
  const headers = { authorization: `Bearer ${server.token}` };
  const lines = (await (await fetch(`${server.url}/metrics`, { headers })).text()).split('\n');
  const rules = readFileSync(join(CHECKOUT, 'deploy/prometheus/alerts.yaml'), 'utf8');
  const selectors = [...rules.matchAll(/\b(lockstep_\w+)(?:\{(\w+="[^"]*")?)?/g)];
  expect(selectors.length).toBeGreaterThan(5);
  for (const [selector, name, label = ''] of selectors) {
    const isServed = lines.some((line) => line.split(/[{ ]/)[0] === name && line.includes(label));
    expect(isServed, selector).toBe(true);
  }
});
