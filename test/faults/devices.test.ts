import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { deviceRoutes, exceptionRoutes, keyRoutes } from '@lockstep/protocol';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { policy } from '../server/admin.fixture.js';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { sql } from '../support/postgres.js';
import { DAY_MS } from '../support/clock.js';
import { eventually, startCluster, type Cluster } from './cluster.js';
import { hostOf, installedOn, POLICY } from './invariants.js';
import { isPolling, isReporting, type Link } from './proxy.js';

const cleanUp: (() => unknown)[] = [];
let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster((step) => cleanUp.unshift(step));
});
afterAll(async () => {
  for (const step of cleanUp) await step();
});

const installed = () => readFileSync(cluster.laptop.path(MANAGED_FILE), 'utf8');
const stopFleet = () => Promise.all(cluster.fleet.devices.map((device) => device.stop()));
const laptopPolls = () => eventually(() => expect(cluster.laptopDoor.links(isPolling)).not.toEqual([]));

test('every device reconnects at once, two revisions behind', async () => {
  const { fleet, fleetDoor, laptop, laptopDoor } = cluster;
  laptop.daemon.child.kill('SIGSTOP');
  await stopFleet();
  for (const door of [fleetDoor, laptopDoor]) door.drop();
  for (const replica of cluster.replicas) await cluster.publish(replica);
  expect(await cluster.witness.behind(cluster.replicas[0])).toHaveLength(fleet.devices.length + 1);

  laptop.daemon.child.kill('SIGCONT');
  fleet.start();
  await cluster.expectInvariants();
});

test('the server accepts connections and never answers', async () => {
  const { fleetDoor, laptop, laptopDoor } = cluster;
  await laptopPolls();
  for (const door of [fleetDoor, laptopDoor]) {
    door.deaf = true;
    door.silence();
  }
  const before = installed();
  await cluster.publish();

  // A call that hangs holds up neither a repair nor `status`.
  const repaired = laptop.logs(/has been restored/);
  writeFileSync(laptop.path(MANAGED_FILE), ' ', { flag: 'a' });
  await repaired;
  expect(installed()).toBe(before);
  expect((await laptop.agent('status')).policy.revision).toBe(installedOn(laptop));
  await eventually(() => expect(laptopDoor.links(isReporting)).not.toEqual([]));

  // The daemon's connections stay silent, so only its time-outs can free it.
  fleetDoor.deaf = laptopDoor.deaf = false;
  const gaveUp = laptop.logs(/no answer within \d+ s/);
  laptop.daemon.child.kill('SIGUSR2');
  await gaveUp;
  fleetDoor.drop();
  await cluster.expectInvariants();
  laptopDoor.drop(({ silent }) => silent);
  expect((await cluster.shown(laptop.id)).incidents).toMatchObject([{ code: 'managed-file-edited' }]);
});

test('on a full disk the daemon still starts, installs and reports', async () => {
  const { laptop } = cluster;
  onTestFinished(laptop.freeDisk);
  await laptop.daemon.stop();
  laptop.fillDisk();
  laptop.daemon = laptop.startAgent('daemon');
  await cluster.publish();
  await cluster.expectInvariants();
  laptop.fillDisk();
  const { policies } = await cluster.publish();
  await cluster.expectInvariants();
  expect(installedOn(laptop)).toBe(policies[0].revision);
});

test('on a full disk with no reserve the policy stays, and the next one arrives once there is room', async () => {
  const { laptop } = cluster;
  onTestFinished(laptop.freeDisk);
  await laptop.daemon.stop();
  rmSync(laptop.path(`${STATE_FOLDER}/private/reserve`), { force: true });
  laptop.fillDisk();
  const before = installed();
  // Too large for the room that sending a waiting report would make.
  const sandbox = { enabled: true, network: { allowedDomains: [hostOf(installedOn(laptop)! + 1)] } };
  const large = policy(POLICY);
  large.text = JSON.stringify({
    ...JSON.parse(large.text),
    settings: { sandbox, env: { PAD: 'x'.repeat(50_000) } },
  });
  await cluster.publish(cluster.replicas[0], { policies: [large] });
  laptop.daemon = laptop.startAgent('daemon');
  await laptop.logs(/ENOSPC/);
  const { error } = await laptop.agent('sync');
  expect(error).toMatchObject({ code: 'disk-full', message: expect.stringContaining(STATE_FOLDER) });
  expect(installed()).toBe(before);
  expect((await laptop.agent('status')).policy.revision).toBe(installedOn(laptop));
  expect((await cluster.shown(laptop.id)).policy?.revision).toBe(installedOn(laptop));

  laptop.freeDisk();
  await cluster.expectInvariants();
});

test.for([
  { way: 'ahead', ms: DAY_MS },
  { way: 'behind', ms: -DAY_MS },
])('device clocks are a day $way, and then right again', async ({ ms }) => {
  const { fleet, laptop, databaseUrl } = cluster;
  for (const [turn, daysOff] of [
    [ms, ms / DAY_MS],
    [-ms, 0],
  ]) {
    laptop.clock.turn(turn);
    for (const device of fleet.devices) device.clockOffsetMs += turn;
    await cluster.publish();
    await cluster.expectInvariants();
    const newest = `SELECT DISTINCT ON (device_id) round(extract(epoch FROM made_at - received_at) / 86400)::int AS days
      FROM reports ORDER BY device_id, counter DESC`;
    expect(await sql(databaseUrl, `SELECT DISTINCT days FROM (${newest}) newest`)).toEqual([
      { days: daysOff },
    ]);
  }
});

test('devices sleep for three weeks, while leases and an exception run out and the keys change', async () => {
  const { fleet, laptop, laptopDoor, replicas } = cluster;
  const [{ client }] = replicas;
  const { id } = await laptop.agent('request', 'domain', 'wanted.example.net', '--reason', 'for the build');
  await eventually(() => client.call(exceptionRoutes.approve, { params: { id }, body: { seconds: 86_400 } }));
  await eventually(() => expect(installed()).toContain('wanted.example.net'));
  await laptopPolls();

  laptop.daemon.child.kill('SIGSTOP');
  laptopDoor.silence();
  await stopFleet();
  await cluster.passTime(21 * DAY_MS);
  await client.call(keyRoutes.rotate, { body: {} });
  const { keySet } = await client.call(keyRoutes.rotate, { body: { root: true } });
  await cluster.publish();
  const { items } = await client.call(deviceRoutes.list, { query: { limit: 100 } });
  expect(new Set(items.map(({ verdict }) => verdict))).toEqual(new Set(['unknown']));

  // It wakes before its network does.
  laptopDoor.deaf = true;
  laptop.daemon.child.kill('SIGCONT');
  await eventually(() => expect(installed()).not.toContain('wanted.example.net'));
  expect(await laptop.agent('status')).toMatchObject({
    verdict: 'unknown',
    doubts: [expect.stringContaining('The lease expired')],
  });
  // The poll from before the sleep stays silent, and the daemon does not wait it out.
  const sinceWaking = ({ upstream }: Link) => upstream === null;
  await eventually(() => expect(laptopDoor.links(sinceWaking).filter(isPolling)).not.toEqual([]));
  laptopDoor.deaf = false;
  laptopDoor.drop(sinceWaking);
  fleet.start();
  await cluster.expectInvariants();
  expect((await laptop.agent('status')).doubts).toEqual([]);
  expect(new Set(fleet.devices.map(({ trust }) => trust.lease?.keySet))).toEqual(new Set([keySet]));
  const ended = await client.call(exceptionRoutes.list, { query: { state: 'expired' } });
  expect(ended.items).toMatchObject([{ id }]);
});

// Last, since it leaves the cluster damaged.
test('the check names a breach of each invariant', async () => {
  const { fleet, laptop, witness, databaseUrl, replicas } = cluster;
  const old = installed();
  await cluster.publish();
  await cluster.expectInvariants();
  await Promise.all([stopFleet(), laptop.daemon.stop()]);
  const { revision } = (await cluster.publish()).policies[0];
  expect(await witness.behind(replicas[0])).toContain(
    `${fleet.devices[0].id} holds ${revision - 1} and has reported ${revision - 1}, not ${revision}`,
  );

  await sql(
    databaseUrl,
    `SET session_replication_role = replica;
     DELETE FROM revisions WHERE revision = 2;
     DELETE FROM reports WHERE device_id = '${fleet.devices[0].id}';
     UPDATE audit_events SET actor = 'someone-else' WHERE id = 2`,
  );
  rmSync(laptop.path(MANAGED_FILE));
  await eventually(async () =>
    expect(await witness.breaches(replicas[0], databaseUrl)).toContain(`${laptop.id} was without its policy`),
  );
  writeFileSync(laptop.path(MANAGED_FILE), old);
  await eventually(async () =>
    expect(await witness.breaches(replicas[0], databaseUrl)).toEqual([
      'revision 2 is lost',
      expect.stringMatching(/^\d+ of \d+ acknowledged reports/),
      expect.stringContaining('the audit chain does not verify'),
      `${laptop.id} was without its policy`,
      `${laptop.id} went back from ${revision - 1} to ${revision - 2}`,
    ]),
  );
});
