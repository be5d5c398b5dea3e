// Activity on two replicas, under its retention, and through a backup and a restore.
import { join } from 'node:path';
import { activityRoutes as routes, deviceRoutes, type Client } from '@lockstep/protocol';
import fc from 'fast-check';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import {
  at,
  began,
  blocked,
  daysAgo,
  sendActivity,
  sendBatch,
  signBatch,
  wouldBlock,
} from '../server/activity.fixture.js';
import { auditOf, outcome, times } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { local } from '../server/people.fixture.js';
import { emptyDatabase, migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { MASTER_KEY, startServer } from '../support/server.js';

const databaseUrl = await migratedDatabase();
const server = await startServer({ databaseUrl });
const folder = scratch();
afterAll(async () => {
  await server.remove();
  folder.remove();
});

const list = async (q: string, client: Client = server.client) =>
  (await client.call(routes.list, { query: { q, since: daysAgo(1000) } })).items;
const changes = (client: Client, after = 0) => client.call(routes.changes, { query: { after, limit: 1000 } });

test('two replicas count a batch once, and an export that follows them misses no change', async () => {
  const other = await startServer({ databaseUrl });
  onTestFinished(() => other.remove());
  const devices = await times(8, () => enrolled(server));
  const sending = times(devices.length, async (index) => {
    const device = devices[index]!;
    for (let round = 0; round < 5; round++) {
      const counts = [
        blocked('both.test:443', { user: `user${index % 3}`, ...at(daysAgo((index + round) % 4)) }),
      ];
      const batch = await signBatch(device, { counts });
      const outcomes = [server, other].map((replica) =>
        sendBatch(Object.assign(device, { server: replica }), batch),
      );
      expect((await Promise.all(outcomes)).sort()).toEqual(['replayed', 'stored']);
    }
  });
  const state = { isSent: false, after: 0, counts: new Map<string, number>() };
  const pull = async () => {
    for (const { id, count, sequence } of await changes(other.client, state.after)) {
      state.counts.set(id, count);
      state.after = sequence;
    }
  };
  const sent = sending.finally(() => (state.isSent = true));
  while (!state.isSent) await pull();
  await sent;
  await pull();
  expect(await list('both.test')).toMatchObject([{ count: 40, devices: 8, users: 3 }]);
  expect([...state.counts.values()].reduce((sum, count) => sum + count)).toBe(40);
});

test('a device that sends too much, or is cloned, is told to wait, while another is served', async () => {
  const [loud, cloned, quiet] = [await enrolled(server), await enrolled(server), await enrolled(server)];
  const counts = [blocked('waits.test:443')];
  expect(await outcome(sendBatch(loud, 'x'.repeat(2 ** 20 + 5000)))).toBe('413 too-large');
  // Twice the limit, so that it is reached even if the minute ends among them.
  const answers = await times(10, () =>
    sendBatch(loud, 'x'.repeat(2 ** 20)).catch((error: unknown) => error),
  );
  expect(answers).toContain('refused');
  expect(answers).toContainEqual(
    expect.objectContaining({
      code: 'rate-limited',
      details: expect.objectContaining({ retryAfterMs: expect.any(Number) }),
    }),
  );
  await sql(databaseUrl, `UPDATE devices SET cloned_at = now(), clone_reason = 'Copied.' WHERE id = $1`, [
    cloned.id,
  ]);
  expect(await outcome(sendActivity(cloned, counts))).toBe('409 device-cloned');
  await sendActivity(quiet, counts);
  expect(await list('waits.test')).toMatchObject([{ devices: 1 }]);
});

test('activity is kept for 90 days or as set, and what stays is still exact', async () => {
  const device = await enrolled(server);
  const [kept, aged] = [at(daysAgo(1)), at(daysAgo(89))];
  const counts = [
    blocked('kept.aged.test:443', kept),
    blocked('kept.aged.test:443', aged),
    blocked('kept.aged.test:443', { user: 'ann', ...aged }),
    blocked('gone.aged.test:443', aged),
    blocked('never.aged.test:443', at(daysAgo(92))),
    blocked('never.aged.test:443', at('0000-01-01T00:00:00Z')),
  ];
  await sendActivity(device, counts, { sessions: [began('base', 1, aged), began('base', 2, kept)] });
  expect(await list('aged.test')).toMatchObject([{ count: 3, users: 2 }, { target: 'gone.aged.test:443' }]);

  await server.restart({ LOCKSTEP_ACTIVITY_RETENTION_DAYS: '30' });
  await server.running.prints(/pruned old activity/);
  await server.restart();
  expect(await list('aged.test')).toMatchObject([{ count: 1, devices: 1, users: 1, ...kept }]);
  expect(
    await sql(databaseUrl, `SELECT FROM activity_subjects WHERE target LIKE '%aged.test%'`),
  ).toHaveLength(1);
  const deleted = {
    activity: 3,
    activity_totals: 2,
    activity_trend: 1,
    activity_shares: 2,
    client_sessions: 1,
  };
  expect(await auditOf(server, 'activity')).toMatchObject([
    { action: 'retention.pruned', details: { days: 30, deleted } },
  ]);
});

test('a part of the fleet equals a recount of its rows, through uploads, relabelling and pruning elsewhere', async () => {
  const devices = await times(4, (n) => enrolled(server, { part: n < 2 ? 'in' : 'out' }));
  const entry = fc
    .tuple(fc.constantFrom('ann', 'bob', 'eve'), fc.nat(7), fc.nat(12), fc.constantFrom(undefined, 'mcp'))
    .map(([user, host, days, extension]) =>
      (host % 3 ? blocked : wouldBlock)(`h${host}.part.test:443`, { user, extension, ...at(daysAgo(days)) }),
    );
  const upload = (seed: number) =>
    times(3, (n) =>
      sendActivity(devices[n]!, fc.sample(entry, { numRuns: 12, seed: seed + n, unbiased: true })),
    );
  const expectRecount = async () => {
    for (const days of [2, 20]) {
      const query = { label: ['part=in'], since: daysAgo(days) };
      const recount = await sql(
        databaseUrl,
        `SELECT target, sum(count)::int AS count, count(DISTINCT device_id)::int AS devices,
           count(DISTINCT account)::int AS users, min(first_at) AS first, max(last_at) AS last, outcome
         FROM activity JOIN activity_subjects subject ON subject.id = subject_id JOIN devices ON devices.id = device_id
         WHERE labels ->> 'part' = 'in' AND day >= $1 GROUP BY subject.id ORDER BY 4 DESC, 3 DESC, min(turn), 2 DESC, subject.id`,
        [Math.floor(Date.parse(query.since) / 86_400_000)],
      );
      const due = recount.map(({ first, last, ...row }) => ({
        ...row,
        firstAt: first.toISOString(),
        lastAt: last.toISOString(),
      }));
      for (const limit of [2, 100]) {
        const { items } = await server.client.call(routes.list, { query: { ...query, limit } });
        expect(items).toMatchObject(due.slice(0, limit));
      }
      const trend = await server.client.call(routes.trend, { query });
      expect(trend.reduce((sum, day) => sum + day.wouldBlock, 0)).toBe(
        due.reduce((sum, { outcome, count }) => sum + (outcome === 'blocked' ? 0 : count), 0),
      );
    }
  };
  for (const seed of [0, 10]) {
    await upload(seed);
    await expectRecount();
  }
  for (const [n, part] of [
    [0, 'out'],
    [2, 'in'],
  ] as const)
    await server.client.call(deviceRoutes.label, { params: { id: devices[n]!.id }, body: { set: { part } } });
  await expectRecount();
  const pruner = await startServer({ databaseUrl, env: { LOCKSTEP_ACTIVITY_RETENTION_DAYS: '6' } });
  try {
    await pruner.running.prints(/pruned old activity/);
  } finally {
    await pruner.remove();
  }
  await expectRecount();
});

test('a restore has all of it, takes no batch twice, and an export goes on from where it was', async () => {
  const device = await enrolled(server);
  const counts = [blocked('restored.test:443')];
  const batch = await signBatch(device, { counts, sessions: [began('base', 1)] });
  await sendBatch(device, batch);
  await server.client.call(routes.dismiss, { body: { target: 'restored.test:443', dismissed: true } });
  const [file, listed, lines] = [join(folder.path, 'backup'), await list(''), await changes(server.client)];
  expect((await lockstep(['backup', '--out', file], { env: server.env })).code).toBe(0);
  await sendActivity(device, [blocked('lost.test:443'), blocked('lost.test:444')]);
  const pulled = (await changes(server.client)).at(-1)!.sequence;

  const url = await emptyDatabase();
  const env = { DATABASE_URL: url, LOCKSTEP_MASTER_KEY: MASTER_KEY, LOCKSTEP_DATA_DIR: folder.path };
  expect((await lockstep(['restore', file], { env })).code).toBe(0);
  device.server = await startServer({ databaseUrl: url });
  onTestFinished(() => device.server.remove());
  // A restore suspends the admin's token.
  const { client } = local(device.server);
  expect([await list('', client), await changes(client)]).toEqual([listed, lines]);
  expect((await client.call(routes.sessions, { query: { device: device.id } })).items).toHaveLength(1);
  expect(await sendBatch(device, batch)).toBe('replayed');
  await sendActivity(device, [blocked('after.test:443')]);
  expect(await changes(client, pulled)).toMatchObject([{ target: 'after.test:443' }]);
});
