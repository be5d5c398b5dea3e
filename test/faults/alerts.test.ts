// Alerts from a real agent, through outages, two replicas, a restore and an upgrade, and for a whole fleet.
import { join } from 'node:path';
import { alertRoutes, enrollmentRoutes } from '@lockstep/protocol';
import { DataSource } from 'typeorm';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { DATABASE_OPTIONS, MIGRATIONS } from '../../apps/server/src/platform/database/schema.js';
import { auditOf, policy, publish, times } from '../server/admin.fixture.js';
import {
  alertsAt,
  destinations,
  isAlert,
  lock,
  startReceiver,
  type Receiver,
} from '../server/alerts.fixture.js';
import { enrolled, TestDevice } from '../server/device.fixture.js';
import { confirmAll, local } from '../server/people.fixture.js';
import { emptyDatabase, migratedDatabase } from '../support/databases.js';
import { MANAGED_FILE, scratchDevice } from '../support/device.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { MASTER_KEY, startServer, type TestServer } from '../support/server.js';

const FLEET = 5000;
const BROKEN = lock('domains', 'broken');
const folder = scratch();
let databaseUrl: string;
let one: TestServer;
let two: TestServer;
let webhook: Receiver;
let slack: Receiver;

const eventually = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 300_000, interval: 200 });
const alertsOf = (name: string) => alertsAt(webhook).filter((alert) => alert.startsWith(`${name} `));
const restart = () =>
  Promise.all(
    [one, two].map((each) => each.restart({ ...destinations(webhook, slack), DATABASE_URL: databaseUrl })),
  );
/** Ends the waits after failures. */
const retryNow = () => sql(databaseUrl, 'UPDATE delivery_cursors SET held_until = now() WHERE failures > 0');
const drained = () =>
  eventually(async () => {
    const { queues } = await one.client.call(alertRoutes.status, {});
    expect(queues.filter(({ pending }) => pending > 0)).toEqual([]);
  });

async function synced(hostname: string) {
  const device = await enrolled(one, { team: 'web' }, hostname);
  await device.sync();
  return device;
}

/** As if the device's last report had come so long ago. */
const age = ({ id }: TestDevice, time: string) =>
  sql(
    databaseUrl,
    `WITH aged AS (UPDATE reports SET received_at = now() - $2::interval WHERE device_id = $1)
     UPDATE devices SET reported_at = now() - $2::interval WHERE id = $1`,
    [id, time],
  );

beforeAll(async () => {
  [webhook, slack, databaseUrl] = await Promise.all([startReceiver(), startReceiver(), migratedDatabase()]);
  [one, two] = (await times(2, () => startServer({ databaseUrl }))) as [TestServer, TestServer];
  await publish(one, policy('web'));
});
afterAll(async () => {
  await Promise.all([one?.remove(), two?.remove()]);
  webhook.close();
  slack.close();
  folder.remove();
});

test("an upgrade keeps the webhook's place in the trail", async () => {
  const url = await emptyDatabase();
  const migrate = async (migrations: typeof MIGRATIONS) => {
    const source = await new DataSource({ ...DATABASE_OPTIONS, url, migrations }).initialize();
    await source.runMigrations();
    await source.destroy();
  };
  await migrate(
    MIGRATIONS.slice(
      0,
      MIGRATIONS.findIndex(({ name }) => name.startsWith('Alerts')),
    ),
  );
  await sql(url, 'UPDATE audit_webhook SET delivered = 41');
  await migrate(MIGRATIONS);
  expect(
    await sql(url, "SELECT last_event::int FROM delivery_cursors WHERE queue = 'webhook-audit'"),
  ).toEqual([{ last_event: 41 }]);
});

test('history from before the first destination raises nothing, and two replicas raise a silence once', async () => {
  const [mended, old, lately] = [await synced('mended'), await synced('old'), await synced('lately')];
  for (const said of [BROKEN, {}, BROKEN]) await mended.report(said);
  await Promise.all([old.report(BROKEN), lately.report()]);
  await restart();
  await mended.report();
  await eventually(async () => expect(await sql(databaseUrl, 'TABLE silence_watch')).toHaveLength(1));
  await Promise.all([age(old, '30 days'), age(lately, '3 hours')]);
  await sql(databaseUrl, "UPDATE silence_watch SET began_at = now() - interval '1 day', up_since = 'epoch'");
  await restart();
  await webhook.got('device.silent');
  await Promise.all([old.report(), lately.report()]);
  await webhook.got('device.recovered');
  await drained();
  expect(alertsAt(webhook)).toEqual(['lately silent', 'lately recovered']);
});

test("a real agent's publish raises nothing, and its broken lock and edited file do", async () => {
  const laptop = scratchDevice('real');
  onTestFinished(laptop.remove);
  laptop.write('/etc/passwd', 'root:x:0:0::/root:/bin/sh\n');
  const { token } = await one.client.call(enrollmentRoutes.create, { body: { labels: { team: 'web' } } });
  await laptop.enroll({ url: one.url, token });
  await publish(one, policy('web', 'two.example.com'));
  await laptop.agent(['sync']);
  await publish(one, policy('web', 'two.example.com', { learn: true }));
  await laptop.agent(['sync']);
  await publish(one, policy('web'));
  await laptop.agent(['sync']);
  laptop.write(MANAGED_FILE, {});
  await laptop.agent(['sync']);
  const theirs = MANAGED_FILE.replace('zz-lockstep', 'zzz-theirs');
  for (const settings of [{ sandbox: { enabled: false } }, {}]) {
    laptop.write(theirs, settings);
    await laptop.agent(['sync']);
  }
  await drained();
  expect(alertsOf('real')).toEqual(['real tampered', 'real lapsed', 'real recovered']);
  expect((await webhook.got('device.tampered')).body.data.cause).toContain(MANAGED_FILE);
});

test('alerts outlast an outage of the receiver, killed replicas and a restore, with their ids and order', async () => {
  const [device, asleep] = [await synced('restored'), await synced('asleep')];
  await asleep.report();
  webhook.refuses = (post) => (isAlert(post) ? [503] : undefined);
  for (const [index, said] of [BROKEN, {}, BROKEN].entries()) {
    device.server = index % 2 ? one : two;
    await device.report(said);
  }
  const refused = await webhook.until(() => webhook.refused.at(0));
  await age(asleep, '3 hours');
  const file = join(folder.path, 'backup');
  expect(await lockstep(['backup', '--out', file], { env: one.env })).toMatchObject({ code: 0 });
  await Promise.all([one.stop('SIGKILL'), two.stop('SIGKILL')]);

  databaseUrl = await emptyDatabase();
  const env = { DATABASE_URL: databaseUrl, LOCKSTEP_MASTER_KEY: MASTER_KEY, LOCKSTEP_DATA_DIR: folder.path };
  expect(await lockstep(['restore', file], { env })).toMatchObject({ code: 0 });
  webhook.refuses = () => undefined;
  await retryNow();
  await restart();
  await confirmAll(local(one).client);
  await device.report();
  await drained();
  expect(alertsOf('restored')).toEqual(
    ['lapsed', 'recovered', 'lapsed', 'recovered'].map((type) => `restored ${type}`),
  );
  expect(webhook.taken.map(({ headers }) => headers['webhook-id'])).toContain(refused.headers['webhook-id']);
  expect(alertsOf('asleep')).toEqual([]);
});

test('one fault on 5,000 devices is 5,000 alerts that hold up no audit event, and one message', async () => {
  const body = { labels: { team: 'web' }, uses: FLEET };
  const { token } = await one.client.call(enrollmentRoutes.create, { body });
  webhook.refuses = (post) => (isAlert(post) ? [503] : undefined);
  slack.refuses = () => [429, 'rate_limited', { 'retry-after': '3600' }];
  await times(20, async (worker) => {
    for (let index = worker; index < FLEET; index += 20) {
      const device = await (await TestDevice.create(index % 2 ? one : two, 'fleet')).enroll(token);
      await device.report(lock('readPaths', 'broken', `/home/dev${index}/settings.json opens it.`));
    }
  });
  await publish(one, policy('meanwhile'));
  await webhook.got('meanwhile');
  expect(alertsOf('fleet')).toEqual([]);
  const actions = new Set(
    (await auditOf(one)).map(({ action }) => action).filter((name) => name.startsWith('device')),
  );
  expect([...actions]).toEqual(['device.enrolled']);

  await sql(
    databaseUrl,
    "UPDATE slack_notices SET due_at = now() - interval '2 hours' WHERE topic = 'lapsed:readPaths'",
  );
  [webhook.refuses, slack.refuses] = [() => undefined, () => undefined];
  await retryNow();
  await drained();
  const sent = webhook.taken.filter((post) => isAlert(post) && post.body.data.hostname === 'fleet');
  const stored = await sql(
    databaseUrl,
    "SELECT key FROM alerts WHERE data ->> 'hostname' = 'fleet' ORDER BY id",
  );
  expect(sent.map(({ headers }) => headers['webhook-id'])).toEqual(stored.map(({ key }) => `alert_${key}`));
  expect(sent).toHaveLength(FLEET);
  expect(slack.taken.filter(({ text }) => text.includes('readPaths')).map(({ body }) => body.text)).toEqual([
    expect.stringContaining('The readPaths lock lapsed on 5,000 devices.'),
  ]);
}, 900_000);

test('only alerts that are old and delivered are pruned', async () => {
  webhook.refuses = (post) => (isAlert(post) ? [503] : undefined);
  await (await synced('kept')).report(BROKEN);
  await sql(
    databaseUrl,
    "UPDATE alerts SET raised_at = now() - interval '8 days' WHERE data ->> 'hostname' <> 'real'",
  );
  await restart();
  await eventually(async () => {
    const left = await sql(databaseUrl, "SELECT DISTINCT data ->> 'hostname' AS name FROM alerts ORDER BY 1");
    expect(left).toEqual([{ name: 'kept' }, { name: 'real' }]);
  });
});
