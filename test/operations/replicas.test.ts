// Two replicas, started at once on an empty database, behind the proxy of docker-compose.yml.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { Client, downloadRoutes, policyRoutes, type AuditEvent } from '@lockstep/protocol';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { MIGRATIONS } from '../../apps/server/src/platform/database/schema.js';
import { auditOf, DEBUG, outcome, policy, publish, times } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { freePort, sql } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { startServer, type TestServer } from '../support/server.js';

const ADDRESSES = ['127.0.0.2', '127.0.0.3'];
const delivered: AuditEvent[] = [];
const arrivals = new EventEmitter();
const receiver = createServer((request, response) => {
  void json(request).then((body) => {
    delivered.push((body as { data: AuditEvent }).data);
    response.end();
    arrivals.emit('event');
  });
});
let databaseUrl: string;
let replicas: TestServer[] = [];
let proxy: Awaited<ReturnType<typeof startProxy>>;
let front: TestServer;

const named = (action: string) => delivered.filter((event) => event.action === action);
async function heard(action: string, count = 1) {
  while (named(action).length < count) await once(arrivals, 'event');
}

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  databaseUrl = await migratedDatabase();
  const port = await freePort();
  const env = {
    ...DEBUG,
    LOCKSTEP_BEHIND_PROXY: 'true',
    LOCKSTEP_CHECKPOINT_SECONDS: '1',
    LOCKSTEP_WEBHOOK_URL: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`,
    LOCKSTEP_WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 1).toString('base64')}`,
  };
  replicas = await times(2, (index) =>
    startServer({ databaseUrl, port, env: { ...env, LOCKSTEP_HOST: ADDRESSES[index] } }),
  );
  proxy = await startProxy(ADDRESSES, port);
  front = {
    ...replicas[0]!,
    url: proxy.url,
    client: new Client({ url: proxy.url, token: replicas[0]!.token }),
  };
});
afterAll(async () => {
  await proxy?.stop();
  await Promise.all(replicas.map((each) => each.remove()));
  receiver.close();
});

test('migrations and timed jobs run once between the replicas', async () => {
  expect(await sql(databaseUrl, 'SELECT FROM migrations')).toHaveLength(MIGRATIONS.length);
  await publish(front, policy('paced'));
  const [device, runner] = [await enrolled(front, { team: 'paced' }), await enrolled(front)];
  await sql(
    databaseUrl,
    "UPDATE devices SET ephemeral = true, enrolled_at = now() - interval '1h' WHERE id = $1",
    [runner.id],
  );
  await sql(
    databaseUrl,
    `INSERT INTO exceptions (id, device_id, kind, value, opens, notes, reason, seconds, account, state, requested_at, expires_at, changed)
     VALUES ($1, $2, 'domain', 'x', 'x', '[]', 'a job', 1, 'dev', 'approved', now(), now(), 1)`,
    [randomUUID(), device.id],
  );
  // The sweeps and the first sample are timed from the start, so they now race.
  await Promise.all(replicas.map((each) => each.restart()));
  await front.client.call(policyRoutes.publish, {
    body: { policies: [policy('paced', 'two.example.com')], rollout: { stages: [100], soakSeconds: 1 } },
  });
  await device.sync();
  await device.report();
  const ONCE = [
    'keys.created',
    'admin-token.created',
    'device.retired',
    'rollout.completed',
    'exception.expired',
  ];
  // A busy trail, on which each replica would have something to sign.
  for (let count = 1; !ONCE.every((action) => named(action).length > 0); count++) {
    await publish(front, policy('busy'));
    await heard('policy.republished', count - 1);
    await heard('audit.checkpoint', named('audit.checkpoint').length + 1);
  }

  const events = await auditOf(front);
  for (const action of ONCE)
    expect(
      events.filter((each) => each.action === action),
      action,
    ).toHaveLength(1);
  const signedAt = named('audit.checkpoint').map(({ at }) => Date.parse(at));
  expect(Math.min(...signedAt.slice(1).map((at, index) => at - signedAt[index]!))).toBeGreaterThan(850);
  // One that was on its way when its replica stopped is sent again, so count from the restart.
  const ids = delivered.map(({ id }) => id).filter((id) => id >= named('device.retired')[0]!.id);
  expect(ids).toEqual(ids.map((_, index) => ids[0]! + index));
  expect(await sql(databaseUrl, 'SELECT FROM fleet_samples')).not.toHaveLength(0);
  expect(await front.client.call(downloadRoutes.chainCheck, { query: {} })).toMatchObject({ ok: true });
});

test('the proxy passes a large body and a parked poll, and goes round a stopped replica', async () => {
  const large = { file: 'a.yaml', text: `# ${'x'.repeat(2 * 1024 * 1024)}` };
  expect(await outcome(publish(front, large))).toMatch(/^422 invalid-policy/);
  await publish(front, policy('proxied'));
  const device = await enrolled(front, { team: 'proxied' });
  await device.sync();
  const isParkedAt = ({ running }: TestServer) =>
    running.output().includes(`"device":"${device.id}","msg":"parked"`);
  const first = device.sync(55);
  await vi.waitUntil(() => replicas.some(isParkedAt), 30_000);
  await replicas.find(isParkedAt)!.stop();
  expect(await first).toBeNull();

  const second = device.sync(55);
  await vi.waitUntil(() => replicas.every(isParkedAt), 30_000);
  await publish(front, policy('proxied', 'two.example.com'));
  expect((await second)?.policy?.revision).toBe(2);
  await times(8, () => front.client.call(policyRoutes.list, {}));
});
