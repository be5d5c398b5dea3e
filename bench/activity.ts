// Activity of 100,000 devices over 30 days, on PostgreSQL: `npx tsx bench/activity.ts [DEVICES]`.
import assert from 'node:assert/strict';
import { loadavg } from 'node:os';
import {
  activityRoutes as routes,
  monitorRoutes,
  planRoutes,
  policyRoutes,
  suggestionRoutes,
  type Coverage,
  type PolicyUpload,
  type RequestOf,
} from '@lockstep/protocol';
import { blocked, daysAgo, sendBatch, signBatch } from '../test/server/activity.fixture.js';
import { publish, times } from '../test/server/admin.fixture.js';
import { enrolled, type TestDevice } from '../test/server/device.fixture.js';
import { sql, startPostgres } from '../test/support/postgres.js';
import { startServer, type TestServer } from '../test/support/server.js';
import { cpuMsBelow, residentBytesOf } from './processes.js';
import { TARGET_MS, time } from './timing.js';
import { longestWaitMs } from './waits.js';

const DEVICES = Number(process.argv[2] ?? 100_000);
const [DAYS, HOSTS, FLOODERS, SENDERS, BATCHES_EACH] = [30, 50_000, 2, 200, 10];
const [REPLAY_TARGET_MS, REPLAY_ROUNDS] = [2000, 3];
const TODAY = Math.floor(Date.now() / 86_400_000);

const rowsOf = (...query: Parameters<typeof sql>): Promise<Record<string, string>[]> =>
  sql(...query) as Promise<Record<string, string>[]>;

type Filter = RequestOf<typeof routes.trend>['query'];

/** For the whole fleet. */
function engineering(learn: boolean, allowedDomains: string[] = []): PolicyUpload {
  const settings = { sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains } } };
  return { file: 'engineering.json', text: JSON.stringify({ name: 'engineering', learn, settings }) };
}

/**
 * Each device has ten hosts of its own, drawn from 50,000 by Zipf's law, and asks for some of them on five days of
 * seven. One device in ten has the account `ubuntu`, and the others' people have one or two devices. Two accounts
 * fill their share with new hosts every day.
 */
async function seed(url: string): Promise<void> {
  const indexes = await rowsOf(
    url,
    `SELECT indexname AS name, indexdef FROM pg_indexes WHERE tablename = 'activity'`,
  );
  const [key] = await rowsOf(
    url,
    `SELECT pg_get_constraintdef(oid) AS text FROM pg_constraint WHERE conname = 'activity_pkey'`,
  );
  const others = indexes.filter(({ name }) => name !== 'activity_pkey');
  const chance = (...of: string[]): string => `((hashint8(${of.join(' + ')}) & 16777215) / 16777216::float8)`;
  const floodHosts = FLOODERS * DAYS * 500;
  await sql(
    url,
    `SET work_mem = '512MB'; SET maintenance_work_mem = '512MB'; SET jit = off; SET session_replication_role = replica;
     ALTER TABLE activity DROP CONSTRAINT activity_pkey; DROP INDEX ${others.map(({ name }) => name).join()};

     INSERT INTO devices (id, key_id, public_key, credential_hash, credential_counter, enrollment_id, labels, hostname,
       platform, agent_version, enrolled_at, serial, owner, policy_name)
     SELECT gen_random_uuid(), left(md5('k' || n) || md5(n::text), 43), public_key, md5('c' || n) || md5(n::text), 1,
       enrollment_id, jsonb_build_object('team', 'team-' || n % 40, 'site', 'site-' || n / 40 % 4), 'laptop-' || n,
       platform, agent_version, enrolled_at, upper(left(md5(n::text), 10)), 'user' || n || '@example.com',
       CASE WHEN n % 9 > 0 THEN 'engineering' END
     FROM generate_series(${SENDERS + 1}, ${DEVICES}) n, devices WHERE position = 1;

     INSERT INTO observations (device_id, number, facts, cover, reported_ms, starts_ms, ends_ms, reasons, behind)
     SELECT id, 1, json_build_object('policy', json_build_object('digest', (SELECT digest FROM revisions))), '[]',
       ${Date.now()}, ${Date.parse(daysAgo(DAYS))}, ${Date.now()}, '[]', '[]' FROM devices WHERE position > ${SENDERS};

     INSERT INTO activity_subjects (target, kind, outcome, first_day, last_day)
     SELECT 'host-' || n || '.example.com:443', CASE WHEN n % 5 = 0 THEN 'fetch' ELSE 'connect' END,
       CASE WHEN n % 3 = 0 THEN 'would-block' ELSE 'blocked' END, ${TODAY - DAYS} + CASE WHEN n % 50 = 0 THEN 28 ELSE 0 END, 0
     FROM generate_series(1, ${HOSTS + floodHosts}) n;

     WITH own AS MATERIALIZED (
       SELECT DISTINCT id, position, floor(${HOSTS}::float8 ^ ${chance('position * 16::bigint', 'slot')})::int AS host,
         CASE WHEN position % 10 = 0 THEN 'ubuntu' ELSE 'user' || position * 4 / 5 END AS account
       FROM devices, generate_series(1, 10) slot WHERE position <= ${DEVICES - FLOODERS}
     ), asked AS (
       SELECT id, host, day, account, 1 + host % 7 AS count, false AS cut_short, position
       FROM generate_series(${TODAY - DAYS + 1}, ${TODAY}) day, LATERAL (
         SELECT * FROM own WHERE (day + position % 2) % 7 < 5
           AND ${chance('position * 4000037::bigint', 'host * 37', 'day')} < 0.16 OFFSET 0) chosen
       UNION ALL
       SELECT id, ${HOSTS} + 1 + n * ${FLOODERS} + ${DEVICES} - position, ${TODAY} - n / 500, 'flood', 1000000, true, position
       FROM devices, generate_series(0, ${DAYS * 500 - 1}) n WHERE position > ${DEVICES - FLOODERS}
     )
     INSERT INTO activity (device_id, subject_id, day, account, extension, count, first_at, last_at, turn, cut_short, sequence)
     SELECT id, host, day, account, '', count, to_timestamp(day * 86400::bigint + position % 60),
       to_timestamp(day * 86400::bigint + position % 60), 0, cut_short, row_number() OVER () FROM asked;

     ALTER TABLE activity ADD ${key?.text}; ${others.map(({ indexdef }) => indexdef).join(';')}; ANALYZE activity;

     INSERT INTO activity_totals (subject_id, day, count, first_at, last_at, turn, cut_short, devices, users)
     SELECT subject_id, day, count, first_at, last_at, 0, cut_short, coalesce(devices, 0), coalesce(users, 0)
     FROM (SELECT subject_id, day, sum(count) AS count, min(first_at) AS first_at, max(last_at) AS last_at,
           bool_or(cut_short) AS cut_short FROM activity GROUP BY 1, 2) sums
       ${Object.entries({ devices: 'device_id', users: 'account' })
         .map(
           ([name, column]) => `LEFT JOIN (SELECT subject_id, day, count(*) AS ${name} FROM (
             SELECT subject_id, max(day) AS day FROM activity GROUP BY subject_id, ${column}) latest GROUP BY 1, 2
           ) ${name} USING (subject_id, day)`,
         )
         .join(' ')}
     ORDER BY day;

     UPDATE activity_subjects SET (last_day, devices, users) = (sums.day, sums.devices, sums.users)
     FROM (SELECT subject_id, max(day) AS day, sum(devices) AS devices, sum(users) AS users
       FROM activity_totals GROUP BY 1) sums WHERE id = subject_id;
     INSERT INTO activity_trend (day, kind, outcome, count)
     SELECT day, kind, outcome, sum(count) FROM activity_totals JOIN activity_subjects ON id = subject_id GROUP BY 1, 2, 3;

     INSERT INTO activity_shares (day, device_id, account, targets, sessions, omitted)
     SELECT day, device_id, account, count(*), 0, bool_or(cut_short)::int * 999500 FROM activity GROUP BY 1, 2, 3 ORDER BY 1, 2`,
  );
  await sql(url, 'VACUUM ANALYZE');
}

/** Real uploads into the full tables. The checks that follow cover what they did to the totals. */
async function measureUploads(senders: TestDevice[]): Promise<void> {
  const signed = await Promise.all(
    senders.map(async (device, n) => {
      const user = n % 10 === 0 ? 'ubuntu' : `user${n}`;
      const batches = await times(BATCHES_EACH, (round) => {
        const hosts = [1, 2 + (n % 7), 100 + n * round];
        return signBatch(device, {
          counts: hosts.map((host) => blocked(`host-${host}.example.com:443`, { user })),
        });
      });
      return { device, batches };
    }),
  );
  const [started, cpuBefore] = [performance.now(), cpuMsBelow(process.pid)];
  await Promise.all(
    signed.map(async ({ device, batches }) => {
      for (const batch of batches) assert.equal(await sendBatch(device, batch), 'stored');
    }),
  );
  const [sent, seconds] = [SENDERS * BATCHES_EACH, (performance.now() - started) / 1000];
  const cpu = (cpuMsBelow(process.pid) - cpuBefore) / sent;
  console.log(
    `${sent} uploads of three rows: ${(sent / seconds).toFixed(0)} a second, CPU ${cpu.toFixed(2)} ms each`,
  );
}

/** Counts the first page again from the devices' own rows. */
async function checkExact(url: string, { client }: TestServer, days: number, policy?: string): Promise<void> {
  const { items } = await client.call(routes.list, { query: { since: daysAgo(days), policy } });
  const counted = await rowsOf(
    url,
    `SELECT target, kind, outcome, sum(count)::int AS count, count(DISTINCT device_id)::int AS devices,
       count(DISTINCT account)::int AS users
     FROM activity JOIN activity_subjects ON id = subject_id WHERE day >= $1 AND target = ANY ($2)
       AND ($3::text IS NULL OR device_id IN (SELECT id FROM devices WHERE policy_name = $3)) GROUP BY id`,
    [TODAY - days, items.map(({ target }) => target), policy],
  );
  for (const { target, kind, outcome, count, devices, users } of items) {
    const due = counted.find((row) => row.target === target && row.kind === kind && row.outcome === outcome);
    assert.deepEqual({ target, kind, outcome, count, devices, users }, due);
  }
}

async function measure({ client }: TestServer, device: string | undefined): Promise<void> {
  const since = daysAgo(DAYS);
  const filters: Record<string, Filter> = {
    'no filter': {},
    '30 days': { since },
    'a team': { label: 'team=team-7' },
    'a team, 30 days': { label: 'team=team-7', since },
    'a quarter of the fleet': { label: 'site=site-1' },
    'a quarter of the fleet, 30 days': { label: 'site=site-1', since },
    'most of the fleet': { policy: 'engineering' },
    'most of the fleet, 30 days': { policy: 'engineering', since },
    'a device, 30 days': { device, since },
    'blocked and not dismissed, 30 days': { outcome: 'blocked', dismissed: 'false', since },
    searched: { q: 'host-42' },
    'newly blocked': { onlyNew: 'true', outcome: 'blocked', dismissed: 'false' },
  };
  for (const [name, query] of Object.entries(filters)) {
    await time(`list, ${name}`, async () => (await client.call(routes.list, { query })).items.length);
    await time(`trend, ${name}`, async () => (await client.call(routes.trend, { query })).length);
  }
  const query = { target: 'host-1.example.com:443' };
  await time(
    'who is behind the commonest',
    async () => (await client.call(routes.people, { query })).items.length,
  );
  await time(
    '1,000 lines of an export',
    async () => (await client.call(routes.changes, { query: { after: DEVICES, limit: 1000 } })).length,
  );
}

/** Each of these reads 30 days of every device. */
async function measureReplays({ client, url }: TestServer): Promise<void> {
  const policies = [engineering(false, ['host-1.example.com', 'host-20.example.com'])];
  const asked = { params: { name: 'engineering' }, query: {} };
  const whole = ({ unread, recorded }: Coverage): number => (unread <= FLOODERS ? recorded : 0);
  const suggest = async (): Promise<number> =>
    whole((await client.call(suggestionRoutes.list, asked)).coverage);
  const plan = async (): Promise<number> =>
    whole((await client.call(planRoutes.plan, { body: { policies } })).impact.traffic.coverage);
  const monitor = async (): Promise<number> =>
    whole((await client.call(monitorRoutes.traffic, asked)).coverage);
  const timed = async (name: string, call: () => Promise<number>): Promise<void> => {
    await time(name, call, REPLAY_TARGET_MS, REPLAY_ROUNDS);
    console.log(
      `  the longest wait for /healthz meanwhile: ${(await longestWaitMs(url, call())).toFixed(0)} ms`,
    );
  };
  await timed('policy suggest', suggest);
  await timed('policy plan', plan);
  await client.call(policyRoutes.publish, { body: { policies, monitor: true } });
  await timed('policy monitor', monitor);
}

/** A replica reads devices' rows when it is first asked about them. This has no target. */
async function measureFirstCall(server: TestServer): Promise<void> {
  await server.restart();
  const mb = (): string => (residentBytesOf(server.running.child.pid as number) / 2 ** 20).toFixed(0);
  const [idleMb, cpuBefore, started] = [mb(), cpuMsBelow(process.pid), performance.now()];
  const { items } = await server.client.call(routes.list, {
    query: { policy: 'engineering', since: daysAgo(DAYS) },
  });
  assert.ok(items.length > 0);
  console.log(
    `a replica's first list for most of the fleet: ${(performance.now() - started).toFixed(0)} ms, CPU ${cpuMsBelow(process.pid) - cpuBefore} ms; its memory goes from ${idleMb} to ${mb()} MB`,
  );
}

const postgres = await startPostgres();
let server: TestServer | undefined;
try {
  const databaseUrl = await postgres.createDatabase();
  server = await startServer({ databaseUrl });
  const senders: TestDevice[] = [];
  while (senders.length < SENDERS) senders.push(await enrolled(server));
  await publish(server, engineering(true));
  await seed(databaseUrl);
  const [{ rows, hosts, totals } = {}] = await rowsOf(
    databaseUrl,
    `SELECT (SELECT count(*) FROM activity) AS rows, count(DISTINCT subject_id) AS hosts, count(*) AS totals FROM activity_totals`,
  );
  console.log(
    `${DEVICES} devices, ${rows} rows, ${hosts} hosts, ${totals} daily totals (target: a median under ${TARGET_MS} ms)`,
  );
  await measureFirstCall(server);
  await measureUploads(senders);
  for (const days of [7, DAYS])
    for (const policy of [undefined, 'engineering']) await checkExact(databaseUrl, server, days, policy);
  await measure(server, senders[0]?.id);
  await measureReplays(server);
  console.log(`load average: ${loadavg()[0]?.toFixed(1)}`);
} finally {
  await server?.remove();
  await postgres.stop();
}
