import { createHmac } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { complianceRoutes, deviceRoutes, keyRoutes, serverRoutes } from '@lockstep/protocol';
import { evidenceText } from '@lockstep/reporting';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { readEnvironment } from '../../apps/server/src/platform/config/environment.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { auditOf, policy, publish, times } from './admin.fixture.js';
import { enrolled } from './device.fixture.js';

const SECRETS = [Buffer.alloc(32, 1), Buffer.alloc(24, 2)];
const SECRET_TEXT = SECRETS.map((secret) => `whsec_${secret.toString('base64')}`).join(' ');
const folder = scratch();
const file = (name: string) => join(folder.path, name);
let databaseUrl: string;
let one: TestServer;
let two: TestServer;

const deliveries: { headers: any; body: string; event: any; status: number }[] = [];
const arrivals = new EventEmitter();
let statuses: number[] = [];
const receiver = createServer((request, reply) => void receive(request, reply));

async function receive(request: IncomingMessage, reply: ServerResponse) {
  const body = await text(request);
  const status = statuses.shift() ?? 204;
  deliveries.push({ headers: request.headers, body, event: JSON.parse(body).data, status });
  reply.writeHead(status, { location: '/elsewhere' }).end();
  arrivals.emit('delivery');
}

const taken = () => deliveries.filter(({ status }) => status === 204).map(({ event }) => event);

/** Waits until a checkpoint that follows every event so far is delivered. The trail is then still. */
async function settled() {
  const { id } = (await auditOf(one)).at(-1)!;
  while (!taken().some((event) => event.id >= id && event.action === 'audit.checkpoint'))
    await once(arrivals, 'delivery');
}

const audit = (...args: string[]) => lockstep(['audit', ...args, '--json'], { env: one.env });
async function evidenceNow() {
  const now = new Date().toISOString();
  const query = { from: now, to: now, label: ['team=none'] };
  const parts = evidenceText((cursor) =>
    one.client.call(complianceRoutes.evidence, { query: { ...query, cursor } }),
  );
  return text(parts);
}
const verify = (name: string, ...args: string[]) => lockstep(['audit', 'verify', file(name), ...args]);

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  databaseUrl = await migratedDatabase();
  const env = {
    TZ: 'Asia/Kathmandu',
    LOCKSTEP_CHECKPOINT_SECONDS: '1',
    LOCKSTEP_WEBHOOK_URL: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/events`,
    LOCKSTEP_WEBHOOK_SECRET: SECRET_TEXT,
  };
  [one, two] = (await times(2, () => startServer({ databaseUrl, env }))) as [TestServer, TestServer];
});
afterAll(async () => {
  await Promise.all([one?.remove(), two?.remove()]);
  receiver.close();
  folder.remove();
});

test('the chain holds while two replicas publish, enrol, label and rotate at once', async () => {
  await times(12, async (index) => {
    const server = index % 2 ? one : two;
    await publish(server, policy(`a${index}`), policy(`b${index}`));
    const { id } = await enrolled(server, { team: `a${index}` });
    await server.client.call(deviceRoutes.revoke, { params: { id } });
    if (index < 2) await server.client.call(keyRoutes.rotate, { body: {} });
  });
  await settled();
  const { json } = await audit('export', '--out', file('all.jsonl'));
  expect(json).toMatchObject({ ok: true, first: 1, count: (await auditOf(two)).length });
  expect(json.count).toBeGreaterThan(60);
  expect(json.checkpoints.verified).toBeGreaterThan(0);
  expect(await sql(databaseUrl, 'TABLE audit_queue')).toEqual([]);
});

test('a transaction that has recorded an event holds up no other, and leaves no gap when undone', async () => {
  const open = new pg.Client(databaseUrl);
  await open.connect();
  onTestFinished(() => open.end());
  await open.query(
    "BEGIN; INSERT INTO audit_queue (actor, action, subject, details) VALUES ('a', 'b', 'undone', '{}')",
  );
  await publish(one, policy('meanwhile'));
  await open.query('ROLLBACK');
  const events = await auditOf(two);
  expect(events.map(({ id }) => id)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter(({ subject }) => ['undone', 'meanwhile'].includes(subject))).toMatchObject([
    { subject: 'meanwhile' },
  ]);
});

test('verify needs no server, takes a re-saved file, and names an edited line', async () => {
  const { root } = await one.client.call(serverRoutes.session, {});
  const content = readFileSync(file('all.jsonl'), 'utf8');
  const windows = `\ufeff${content.replaceAll('\n', '\r\n')}\r\n`;
  for (const saved of [windows, Buffer.from(windows, 'utf16le')]) {
    writeFileSync(file('saved.jsonl'), saved);
    expect(await verify('saved.jsonl', '--root-key', root)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(root),
    });
  }
  expect(await verify('all.jsonl', '--root-key', 'a'.repeat(43))).toMatchObject({ code: 1 });
  writeFileSync(file('edited.jsonl'), content.replace('"actor":"system"', '"actor":"admin"'));
  expect(await verify('edited.jsonl')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('line 2: Event 1'),
  });
});

test('an old export verifies after a new root, and not once its key is known to be revoked', async () => {
  const saveKeys = async (body: object) => {
    const listing = await one.client.call(keyRoutes.rotate, { body });
    writeFileSync(file('keys.json'), JSON.stringify(listing));
    return listing;
  };
  writeFileSync(file('bundle.jsonl'), await evidenceNow());
  const verifyBundle = () =>
    lockstep(['evidence', 'verify', file('bundle.jsonl'), '--keys', file('keys.json'), '--json']);
  const { root, keys } = await saveKeys({ root: true });
  expect((await verifyBundle()).json.ok).toBe(true);
  expect(await verify('all.jsonl', '--root-key', root.id, '--keys', file('keys.json'))).toMatchObject({
    code: 0,
  });
  await saveKeys({ revoke: [keys.at(-2)!.id] });
  expect((await verify('all.jsonl', '--keys', file('keys.json'), '--json')).json.error.code).toBe(
    'revoked-key',
  );
  expect((await verifyBundle()).json.error.code).toBe('revoked-key');
});

test('a period and filters select events, and an empty period is signed too', async () => {
  const events = await auditOf(one);
  const [from, to] = [events[10]!.at, events[40]!.at];
  const within = events.filter(({ at }) => at >= from && at < to);
  const period = ['--from', from, '--to', to];
  expect((await audit('export', '--out', file('part.jsonl'), ...period)).json).toMatchObject({
    first: within[0]!.id,
    count: within.length,
  });
  expect((await audit('export', '--out', file('none.jsonl'), '--to', '2001-01-01')).json).toMatchObject({
    ok: true,
    count: 0,
  });
  expect((await audit('list', '--action', 'policy', ...period)).json).toEqual(
    within.filter(({ action }) => action.startsWith('policy.')),
  );
  const query = { actor: 'admin', subject: 'a3', action: 'policy.published' };
  expect((await two.client.call(serverRoutes.audit, { query })).items).toMatchObject([
    { subject: 'a3', details: { before: null, after: expect.stringMatching(/^[0-9a-f]{64}$/) } },
  ]);
});

test('the webhook gets each event signed and in order, and one that it refuses comes again', async () => {
  await settled();
  statuses = [500, 302];
  await publish(two, policy('retried'));
  await settled();
  expect(taken()).toMatchObject(await auditOf(one));
  const attempts = deliveries.filter(({ event }) => event.subject === 'retried');
  expect(attempts.map(({ status }) => status)).toEqual([500, 302, 204]);
  expect(new Set(attempts.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  for (const { headers, body } of deliveries) {
    const content = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    expect(headers['webhook-signature'].split(' ')).toEqual(
      SECRETS.map((secret) => `v1,${createHmac('sha256', secret).update(content).digest('base64')}`),
    );
  }
  expect(await sql(databaseUrl, 'SELECT FROM delivery_cursors WHERE failures > 0')).toEqual([]);
});

test('a webhook needs a secret, and HTTPS off loopback', () => {
  const read = (url?: string, secret?: string) => () =>
    readEnvironment({ LOCKSTEP_WEBHOOK_URL: url, LOCKSTEP_WEBHOOK_SECRET: secret });
  expect(read('https://siem.example.com/in', SECRET_TEXT)).not.toThrow();
  expect(read('http://siem.example.com/in', SECRET_TEXT)).toThrow('plain HTTP only on loopback');
  expect(read('https://siem.example.com/in')).toThrow('Set both');
  expect(read('https://siem.example.com/in', 'whsec_short')).toThrow('24 to 64 bytes');
});

test('metrics count the fleet for a reader, and name no device or policy', async () => {
  const device = await enrolled(two, { team: 'retried' }, 'counted-host');
  await device.sync();
  await device.report();
  await enrolled(two);
  await two.client.call(deviceRoutes.show, { params: { id: device.id } });
  const scrape = (token: string) =>
    fetch(`${two.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  expect((await scrape(device.credential)).status).toBe(401);
  const response = await scrape(two.token);
  expect(response.headers.get('content-type')).toContain('text/plain; version=0.0.4');
  const metrics = await response.text();
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'lockstep_devices{verdict="compliant"} 1',
      'lockstep_devices{verdict="unknown"} 1',
      'lockstep_device_locks{lock="domains",state="held"} 1',
      'lockstep_device_locks{lock="domains",state="unknown"} 1',
      'lockstep_root_key_on_server 1',
      'lockstep_webhook_failed_attempts 0',
      'lockstep_http_request_duration_seconds_count{method="GET",route="/v1/devices/:id",status="200"} 1',
    ]),
  );
  expect(metrics).not.toMatch(new RegExp(`${device.id}|counted-host|retried`));
});

test("an edit by the database's owner fails the export, which is kept as evidence", async () => {
  await sql(
    databaseUrl,
    "SET session_replication_role = replica; UPDATE audit_events SET actor = 'x' WHERE id = 5",
  );
  expect((await audit('export', '--out', file('bad.jsonl'))).json).toMatchObject({
    line: 6,
    error: { code: 'edited' },
  });
  expect(readFileSync(file('bad.jsonl'), 'utf8')).toContain('"actor":"x"');
});
