// Reports that name their states, and the limit on one device, against two replicas on one PostgreSQL.
import { agentRoutes, Client, deviceRoutes, monitorRoutes, policyRoutes } from '@lockstep/protocol';
import { stateHash, unverified, type PackedReport, type Report } from '@lockstep/trust';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { resigned, payloadOf } from '../fuzz/damage.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { startServer, type TestServer } from '../support/server.js';
import { policy, publish } from './admin.fixture.js';
import { enrolled, HELD, type TestDevice } from './device.fixture.js';

let databaseUrl: string;
let server: TestServer;
let replica: TestServer;

beforeAll(async () => {
  databaseUrl = await migratedDatabase();
  server = await startServer({ databaseUrl });
  replica = await startServer({ databaseUrl });
  await publish(server, policy('states'));
});
afterAll(() => Promise.all([server.remove(), replica.remove()]));

const finding = (key: string) =>
  ({ user: 'dev', file: '/f', scope: 'user', key, effect: 'blocked', lock: null, message: 'm' }) as const;
const BROKEN = { ...HELD, sandbox: { state: 'broken', basis: null, reason: 'open' } } as const;
const STORED = { missing: [], results: [{ outcome: 'stored' }] };

async function synced() {
  const device = await enrolled(server, { team: 'states' });
  await device.sync();
  return device;
}

function post({ credential }: TestDevice, reports: PackedReport[], states: string[] = [], to = server) {
  const body = { reports: reports.map(({ signed }) => signed), states };
  return new Client({ url: to.url, token: credential }).call(agentRoutes.report, { body });
}

async function sendWhole(device: TestDevice, overrides: Partial<Report> = {}) {
  const packed = await device.pack(overrides);
  expect(await post(device, [packed], [...packed.states.values()])).toEqual(STORED);
  return packed;
}

const show = ({ id }: TestDevice) => server.client.call(deviceRoutes.show, { params: { id } });
const storedStates = async ({ id }: TestDevice) =>
  (await sql(databaseUrl, 'SELECT hash FROM report_states WHERE device_id = $1', [id])).map(
    ({ hash }) => hash,
  );

test('no report counts until the server has all its states, and any replica then knows them', async () => {
  const device = await synced();
  const first = await device.pack({ findings: [finding('a')] });
  const [lacking = '', ...others] = first.states.values();
  expect(await post(device, [first], others)).toEqual({ missing: [stateHash(lacking)], results: [] });
  expect(await show(device)).toMatchObject({ verdict: 'unknown', reportedAt: null });
  expect(await storedStates(device)).toEqual([]);

  expect(await post(device, [first], [lacking, ...others, '"named by no report"'])).toEqual(STORED);
  expect(new Set(await storedStates(device))).toEqual(new Set(first.states.keys()));
  expect(await post(device, [await device.pack({ findings: [finding('a')] })], [], replica)).toEqual(STORED);
  expect(await show(device)).toMatchObject({ verdict: 'compliant', findings: [finding('a')] });
});

test('a queue is taken whole or not at all, and may go back to an earlier state without sending it', async () => {
  const device = await synced();
  await sendWhole(device, { findings: [finding('a')] });
  await sendWhole(device, { findings: [finding('b')] });
  const queue = [
    await device.pack({ findings: [finding('b')] }),
    await device.pack({ findings: [finding('b')], locks: BROKEN }),
    await device.pack({ findings: [finding('a')] }),
  ];
  const { missing = [], results } = await post(device, queue);
  expect([missing.length, results]).toEqual([1, []]);
  const reply = await post(device, queue, [queue[1].states.get(missing[0])!]);
  expect(reply.results).toEqual(queue.map(() => ({ outcome: 'stored' })));
  const { findings, changes } = await show(device);
  expect(findings).toEqual([finding('a')]);
  expect(changes.filter(({ lock }) => lock === 'sandbox').map(({ state }) => state)).toEqual([
    'held',
    'broken',
    'held',
  ]);
});

test("one device can neither use another's state nor learn that it exists", async () => {
  const [owner, other] = [await synced(), await synced()];
  const secret = { findings: [finding('secret')] };
  const theirs = await sendWhole(owner, secret);
  const guess = await other.pack(secret);
  expect(guess.states).toEqual(theirs.states);
  expect(await post(other, [guess])).toEqual({ missing: [...guess.states.keys()], results: [] });
});

test('an unchanged report adds no other row, and reads and rewrites no state', async () => {
  const device = await synced();
  const same = { findings: [finding('a')] };
  await sendWhole(device, same);
  // Were one of them read, it would not match its hash.
  await sql(databaseUrl, `UPDATE report_states SET state = 'unread' WHERE device_id = $1`, [device.id]);
  const rows = (table: string, columns: string) =>
    sql(databaseUrl, `SELECT ${columns} FROM ${table} WHERE device_id = $1`, [device.id]);
  const stored = () =>
    Promise.all([
      ...['report_states', 'device_states', 'findings', 'device_proofs'].map((name) =>
        rows(name, 'xmin::text'),
      ),
      rows('observations', 'number'),
    ]);
  const before = await stored();
  expect(await post(device, [await device.pack(same)])).toEqual(STORED);
  expect(await stored()).toEqual(before);

  await publish(server, policy('states', 'new.example.com'));
  await device.sync();
  expect(await post(device, [await device.pack(same)])).toEqual(STORED);
  expect(await show(device)).toMatchObject({
    verdict: 'compliant',
    policy: device.trust.grant!.policy,
    ...same,
  });
});

test('what a report carried is not taken for a state that the server has', async () => {
  const device = await synced();
  await sendWhole(device, { findings: [finding('a')] });
  expect(await device.send(await device.sign({ findings: [finding('b')] }))).toEqual(['stored']);
  expect((await post(device, [await device.pack({ findings: [finding('b')] })])).missing).toHaveLength(1);
  expect(await post(device, [await device.pack({ findings: [finding('a')] })])).toEqual(STORED);
  expect((await show(device)).findings).toEqual([finding('a')]);
});

test.each([
  ['is not JSON', () => '{'],
  ['is another part', ({ states }: PackedReport) => [...states.values()][0]],
])('a report is refused if its state %s', async (_, textOf) => {
  const device = await synced();
  await sendWhole(device);
  const good = await device.pack();
  const text = textOf(good);
  const states = { ...unverified(good.signed).states, findings: stateHash(text) };
  const signed = resigned(good.signed, JSON.stringify({ ...payloadOf(good.signed), states }), device.key);
  expect((await post(device, [{ ...good, signed }], [text])).results).toMatchObject([
    { outcome: 'refused', message: expect.stringContaining('malformed at "findings"') },
  ]);
  expect(await storedStates(device)).toHaveLength(good.states.size);
  expect(await post(device, [good])).toEqual(STORED);
});

test('a device that has spent its allowance is told to wait by every replica, and loses nothing', async () => {
  const [flooder, bystander] = [await synced(), await synced()];
  const spend = (hours: number) =>
    sql(databaseUrl, 'UPDATE devices SET allowance_full_ms = $2 WHERE id = $1', [
      flooder.id,
      Date.now() + hours * 3_600_000,
    ]);
  await spend(31.9);
  await sendWhole(flooder, { findings: [finding('k'.repeat(1_000_000))] });
  const waiting = await flooder.sign({ locks: BROKEN });
  for (const to of [server, replica]) {
    await expect(post(flooder, [{ signed: waiting, states: new Map() }], [], to)).rejects.toMatchObject({
      code: 'rate-limited',
      details: { retryAfterMs: expect.toSatisfy((ms) => ms > 20 * 60_000 && ms < 25 * 60_000) },
    });
  }
  await sendWhole(bystander);
  await spend(31.9);
  expect(await flooder.send(waiting)).toEqual(['stored']);
});

test("a monitor's results count a report that names its state and one that carries it", async () => {
  const body = { policies: [policy('states', 'monitored.example.com')], monitor: true };
  await server.client.call(policyRoutes.publish, { body });
  const [naming, carrying] = [await synced(), await synced()];
  const monitoring = {
    policy: naming.trust.lease!.monitor!,
    stopped: [{ ...finding('stopped'), reason: 'It is not listed.' }],
    unjudged: 0,
  };
  await sendWhole(naming, { monitoring });
  await carrying.report({ monitoring });
  expect(
    await server.client.call(monitorRoutes.show, { params: { name: 'states' }, query: {} }),
  ).toMatchObject({
    devices: { reported: 2 },
  });
});
