// Two replicas on real PostgreSQL, with a real agent and simulated ones, through a restore from an older backup.
import { join } from 'node:path';
import {
  agentRoutes,
  deviceRoutes,
  downloadRoutes,
  enrollmentRoutes,
  exceptionRoutes,
  policyRoutes,
  rolloutRoutes,
} from '@lockstep/protocol';
import { FEATURES } from '@lockstep/trust';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Fleet } from '../../scripts/fleet/fleet.js';
import { auditOf, policy, publish, times } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { MANAGED_FILE, scratchDevice } from '../support/device.js';
import { copyOfDatabase, emptyDatabase, migratedDatabase } from '../support/databases.js';
import { lockstep, scratch } from '../support/programs.js';
import { MASTER_KEY, startServer, type TestServer } from '../support/server.js';

const folder = scratch();
let databaseUrl: string;
let one: TestServer;
let two: TestServer;

const onDatabase = (...args: string[]) =>
  lockstep([...args, '--json'], { env: { DATABASE_URL: databaseUrl, LOCKSTEP_MASTER_KEY: MASTER_KEY } });
const stop = () => Promise.all([one.stop(), two.stop()]);
const restart = () => Promise.all([one, two].map((each) => each.restart({ DATABASE_URL: databaseUrl })));
const relabel = (id: string, team: string) =>
  one.client.call(deviceRoutes.label, { params: { id }, body: { set: { team } } });
const eventsOf = async (action: string) => (await auditOf(two)).filter((each) => each.action === action);

beforeAll(async () => {
  databaseUrl = await migratedDatabase();
  [one, two] = (await times(2, () => startServer({ databaseUrl }))) as [TestServer, TestServer];
});
afterAll(async () => {
  await Promise.all([one?.remove(), two?.remove()]);
  folder.remove();
});

test('no device rolls back before the next publish, every device takes that, and the trail says what was lost', async () => {
  const [laptop, fleet] = [scratchDevice(), new Fleet(two.client)];
  onTestFinished(() => fleet.stop().then(laptop.remove));
  const names = ['web', 'lax', 'strict', 'back', 'open', 'calm', 'staged'];
  await publish(one, ...names.map((name) => policy(name, `${name}.example.com`)));
  await publish(one, policy('back', 'wider.example.com'));
  const { token } = await one.client.call(enrollmentRoutes.create, { body: { labels: { team: 'web' } } });
  await laptop.enroll({ url: one.url, token });
  const profile = { platform: 'linux', account: 'dev', habit: 'clean' } as const;
  const simulated = await fleet.enroll(Array(8).fill(profile), { team: 'web' });
  const [excepted] = await fleet.enroll([profile], { team: 'open' });
  const [relabelled, rolledBack, calm] = [
    await enrolled(one, { team: 'lax' }),
    await enrolled(two, { team: 'back' }),
    await enrolled(one, { team: 'calm' }),
  ];
  const untouched = await enrolled(one, { team: 'lax' });
  await untouched.sync();
  await enrolled(one, { team: 'staged' });
  const { rollout } = await one.client.call(policyRoutes.publish, {
    body: { policies: [policy('staged', 'next.example.com')], rollout: { stages: [50, 100] } },
  });
  fleet.start();
  await fleet.until(fleet.devices, ({ reported }) => reported !== null);
  const id = await excepted!.request({
    kind: 'domain',
    value: 'x.example.net',
    reason: 'a job',
    seconds: 3600,
  });
  await one.client.call(exceptionRoutes.approve, { params: { id }, body: {} });
  await fleet.until([excepted!], ({ trust }) => trust.lease?.exceptions?.length === 1);

  const file = join(folder.path, 'backup');
  expect((await lockstep(['backup', '--out', file], { env: one.env })).stderr).toBe('');
  const lastKept = (await auditOf(one)).at(-1)!;

  await publish(one, policy('web', 'lost.example.com'));
  await relabel(relabelled.id, 'strict');
  await one.client.call(policyRoutes.rollback, { params: { name: 'back' }, body: { revision: 1 } });
  await one.client.call(exceptionRoutes.revoke, { params: { id }, body: {} });
  await laptop.agent(['sync']);
  for (const device of [relabelled, rolledBack, calm]) await device.sync();
  await fleet.until(simulated, ({ trust }) => trust.grant?.policy.revision === 2);
  await fleet.until([excepted!], ({ trust }) => !trust.lease?.exceptions?.length);
  await Promise.all(fleet.devices.map((device) => device.stop()));
  const leases = fleet.devices.map(({ trust }) => trust.lease);

  await stop();
  databaseUrl = await emptyDatabase();
  expect((await onDatabase('restore', file)).json).toMatchObject({
    lastEvent: { id: lastKept.id },
    revived: { tokens: 1, devices: 15, exceptions: 1 },
    pausedRollouts: [rollout!.id],
  });
  await restart();

  fleet.start();
  await laptop.agent(['sync']);
  expect(laptop.read(MANAGED_FILE)).toContain('lost.example.com');
  for (const { link, trust } of fleet.devices) {
    const held = { keySet: trust.keys.keySet.number, lease: trust.lease, policy: trust.grant!.policy };
    const body = { ...held, features: [...FEATURES], waitSeconds: 0 };
    expect((await link.call(agentRoutes.poll, { body })).offer).toBeNull();
  }
  expect(fleet.devices.map(({ trust }) => trust.lease)).toEqual(leases);
  expect([await relabelled.sync(), await rolledBack.sync()]).toEqual([null, null]);
  const paused = await one.client.call(rolloutRoutes.show, { params: { id: String(rollout!.id) } });
  expect(paused.state).toBe('paused');
  // Its reports since the backup are gone, and one new lease makes an agent send another.
  expect((await untouched.sync())?.policy).toMatchObject({ name: 'lax', revision: 1 });
  expect(await untouched.sync()).toBeNull();
  // A device that lost nothing follows changes as ever.
  expect((await calm.sync())?.policy?.name).toBe('calm');
  await relabel(calm.id, 'strict');
  expect((await calm.sync())?.policy?.name).toBe('strict');

  await two.client.call(exceptionRoutes.revoke, { params: { id }, body: {} });
  await publish(one, ...['web', 'lax', 'back'].map((name) => policy(name, 'new.example.com')));
  const { digest } = (await one.client.call(policyRoutes.list, {})).find(({ name }) => name === 'web')!;
  await fleet.until(simulated, ({ reported }) => reported?.trust.grant?.policy.digest === digest);
  await fleet.until([excepted!], ({ trust }) => trust.lease !== leases.at(-1));
  // The lost revision had this number too.
  expect(simulated[0]!.trust.grant?.policy.revision).toBe(2);
  await laptop.agent(['sync']);
  expect(laptop.read(MANAGED_FILE)).toContain('new.example.com');
  expect((await relabelled.sync())?.policy).toMatchObject({ name: 'lax', revision: 2 });
  expect((await rolledBack.sync())?.policy).toMatchObject({ name: 'back', revision: 3 });

  expect(await eventsOf('database.restored')).toMatchObject([
    { id: lastKept.id + 1, details: { message: expect.stringContaining('are lost') } },
  ]);
  expect(await eventsOf('database.behind')).toEqual([]);
  expect(await two.client.call(downloadRoutes.chainCheck, { query: {} })).toMatchObject({ ok: true });
});

test('a restore by other means is revealed by devices, and can be recorded; a lost key set needs a rotation', async () => {
  await publish(one, policy('copied'), policy('tight', 'tight.example.com'));
  const [ahead, rekeyed, other] = await times(3, () => enrolled(one, { team: 'copied' }));
  const relabelled = await enrolled(one, { team: 'copied' });
  await stop();
  const takenAt = new Date().toISOString();
  const copy = await copyOfDatabase(databaseUrl);
  await one.restart({ DATABASE_URL: databaseUrl });
  await relabel(relabelled.id, 'tight');
  await relabelled.sync();
  await publish(one, policy('copied', 'lost.example.com'));
  for (const device of [ahead, other]) await device!.sync();
  await lockstep(['keys', 'rotate'], { env: one.env });
  await rekeyed!.sync();

  databaseUrl = copy;
  await restart();
  other!.server = two;
  for (const device of [ahead, other, rekeyed]) expect(await device!.sync()).toBeNull();
  expect(await eventsOf('database.behind')).toMatchObject([
    {
      actor: `device:${ahead!.id}`,
      subject: 'revision',
      details: { holds: { name: 'copied', revision: 2 } },
    },
    { actor: `device:${rekeyed!.id}`, subject: 'key-set' },
  ]);

  // Unrecorded, a restore cannot be told from a change of label.
  expect(await relabelled.ask()).not.toBeNull();
  await stop();
  expect((await onDatabase('restore', '--external', '--taken-at', takenAt)).code).toBe(0);
  await restart();
  expect(await relabelled.ask()).toBeNull();

  await lockstep(['keys', 'rotate'], { env: two.env });
  expect(await rekeyed!.sync()).toBeNull();
  await publish(two, policy('copied', 'new.example.com'));
  for (const device of [ahead, rekeyed, relabelled]) expect((await device!.sync())?.policy?.revision).toBe(2);
  expect(await one.client.call(downloadRoutes.chainCheck, { query: {} })).toMatchObject({ ok: true });
});
