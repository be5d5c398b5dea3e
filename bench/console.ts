// What the console reads, with 100,000 devices on PostgreSQL: `npx tsx bench/console.ts [DEVICES]`.
import { readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import {
  deviceRoutes,
  extensionRoutes,
  findingRoutes,
  labelRoutes,
  overviewRoutes,
  policyRoutes,
} from '@lockstep/protocol';
import { enrolled } from '../test/server/device.fixture.js';
import { reportScan } from '../test/server/scan.fixture.js';
import { sql, startPostgres } from '../test/support/postgres.js';
import { startServer, type TestServer } from '../test/support/server.js';
import { cpuMsBelow } from './processes.js';
import { TARGET_MS, time } from './timing.js';

const DEVICES = Number(process.argv[2] ?? 100_000);
const PAGE = 50;
/** For the inventory, which counts ten rows for each device. */
const INVENTORY_TARGET_MS = 1000;

/** Ten real devices, so that every copy is as wide as a real row. Two have no override, and one has no sandbox. */
async function enrolModels(server: TestServer): Promise<void> {
  const file = 'policies/baseline.yaml';
  await server.client.call(policyRoutes.publish, {
    body: { policies: [{ file, text: readFileSync(file, 'utf8') }] },
  });
  for (let kind = 0; kind < 10; kind++) {
    const network = { allowedDomains: ['common.example.com', `team-${kind}.example.com`] };
    const filesystem = { allowRead: ['~/.ssh'] };
    const sandbox = { network, ...(kind === 9 && { filesystem }) };
    const survey =
      kind === 9 ? { sandbox: { state: 'missing', reason: 'No bwrap.', fix: 'Install it.' } as const } : {};
    await reportScan(await enrolled(server), kind < 2 ? {} : { user: { sandbox } }, survey);
  }
}

/** Copies the models and their findings. Each copy has ten extensions. One in seven is silent, and one in a hundred revoked. */
async function multiply(url: string): Promise<void> {
  const same = `public_key, credential_counter, enrollment_id, platform, agent_version, enrolled_at,
    reported_verdict, lock_summary, policy_name, policy_digest, lease_expires_at, features, extensions_hash, extensions_omitted`;
  await sql(
    url,
    `INSERT INTO devices (id, key_id, credential_hash, labels, hostname, serial, owner, reported_at, revoked_at, ${same})
     SELECT gen_random_uuid(), left(md5('k' || n) || md5(n::text), 43), md5('c' || n) || md5(n::text),
       jsonb_build_object('team', 'team-' || n % 40), 'laptop-' || left(md5(n::text), 8),
       upper(right(md5(n::text), 10)), 'user' || n || '@example.com',
       now() - CASE WHEN n % 7 = 0 THEN interval '1 day' ELSE n % 3600 * interval '1 second' END,
       CASE WHEN n % 101 = 0 THEN now() END, ${same}
     FROM generate_series(11, ${DEVICES}) n JOIN devices ON position = 1 + n % 10 ORDER BY n;

     INSERT INTO device_states SELECT copy.id, reported, findings, survey, incidents
     FROM device_states JOIN devices model ON model.id = device_id
       JOIN devices copy ON copy.position > 10 AND model.position = 1 + copy.position % 10;

     INSERT INTO findings (device_id, number, account, file, scope, key, value, effect, lock, message, common_id, override_id, severity)
     SELECT copy.id, number, copy.owner, file, scope, key, value, effect, lock, message, common_id, override_id, severity
     FROM findings JOIN devices model ON model.id = device_id
       JOIN devices copy ON copy.position > 10 AND model.position = 1 + copy.position % 10;

     INSERT INTO extensions (device_id, number, name, kind, state, permitted, account, is_first, program, scope, file)
     SELECT id, n, CASE WHEN n = 10 THEN 'own-' || position % 5000 ELSE 'server-' || n || '-' || position % n END,
       'mcp', CASE WHEN position % 50 = n THEN 'unconfined' ELSE 'confined' END, false, owner, true, 'npx', 'user',
       '/home/dev/.claude.json'
     FROM devices, generate_series(1, 10) n WHERE position > 10;
     UPDATE devices SET extensions_hash = md5(id::text);

     INSERT INTO fleet_samples SELECT at, ${DEVICES}, 0, 0, 0
     FROM generate_series(now() - interval '365 days', now() - interval '1 hour', '1 hour') at`,
  );
  await sql(url, 'VACUUM ANALYZE');
}

async function measure({ client }: TestServer): Promise<void> {
  const { devices, overrides } = await client.call(overviewRoutes.show, {});
  if (devices !== DEVICES) throw new Error(`The overview counts ${devices} devices.`);
  await time('overview', async () => (await client.call(overviewRoutes.show, {})).verdicts.compliant);
  await time(
    'trend of a year',
    async () => (await client.call(overviewRoutes.trend, { query: { days: 366 } })).samples.length,
  );
  for (const [name, filter] of Object.entries({ plain: {}, 'by policy': { policy: 'baseline' } })) {
    const query = { limit: PAGE, ...filter };
    await time(
      `overrides, ${name}`,
      async () => (await client.call(findingRoutes.overrides, { query })).items.length,
      INVENTORY_TARGET_MS,
    );
  }
  const commonest = { id: overrides.toSorted((a, b) => b.devices - a.devices)[0]?.id ?? '' };
  await time(
    'who has an override',
    async () =>
      (await client.call(findingRoutes.people, { params: commonest, query: { limit: PAGE } })).items.length,
  );
  await time(
    "a policy's labels",
    async () =>
      (await client.call(labelRoutes.checkSelector, { body: { labels: { team: 'team-7' } } })).devices,
  );
  const late = { sort: 'hostname', q: 'laptop-f', limit: 1 } as const;
  const lists = {
    plain: {},
    searched: { q: 'user4242' },
    'by verdict and label': { verdict: 'compliant', label: 'team=team-7' },
    'by lock': { lock: 'sandbox' },
    'by override': { finding: commonest.id },
    'last heard first': { sort: '-reported' },
    'deep page by enrolment': { sort: 'enrolled', cursor: String(DEVICES - 2 * PAGE) },
    'deep page by hostname': {
      sort: 'hostname',
      cursor: (await client.call(deviceRoutes.list, { query: late })).next ?? undefined,
    },
  } as const;
  for (const [name, filter] of Object.entries(lists)) {
    const query = { limit: PAGE, total: 'true', retired: 'false', sort: 'hostname', ...filter } as const;
    await time(`devices, ${name}`, async () => (await client.call(deviceRoutes.list, { query })).total);
  }
  const inventories = {
    plain: {},
    searched: { q: 'OWN-42' },
    unconfined: { state: 'unconfined' },
    'by label': { label: 'team=team-7' },
    'by policy': { policy: 'baseline' },
  } as const;
  for (const [name, filter] of Object.entries(inventories)) {
    const query = { limit: PAGE, ...filter };
    await time(
      `extensions, ${name}`,
      async () => (await client.call(extensionRoutes.list, { query })).items.length,
      INVENTORY_TARGET_MS,
    );
  }
  const everywhere = { name: 'server-1-0', limit: PAGE };
  await time(
    'who has an extension',
    async () => (await client.call(extensionRoutes.holders, { query: everywhere })).items.length,
  );
}

/** The worst case for finding who is behind: no device takes a stricter policy, so all are marked. */
async function measureBehind({ client }: TestServer): Promise<void> {
  const file = 'policies/baseline.yaml';
  const text = readFileSync(file, 'utf8').replace(
    /^( *)allowedDomains:/m,
    '$1deniedDomains: [x.example]\n$&',
  );
  await client.call(policyRoutes.publish, { body: { policies: [{ file, text }] } });
  const query = { limit: PAGE, total: 'true', behind: 'true' } as const;
  const [started, cpuBefore] = [performance.now(), cpuMsBelow(process.pid)];
  const { total } = await client.call(deviceRoutes.list, { query }, { timeoutMs: 600_000 });
  const [ms, cpu] = [performance.now() - started, cpuMsBelow(process.pid) - cpuBefore];
  console.log(`marking ${total} devices as behind: ${ms.toFixed(0)} ms, CPU ${cpu.toFixed(0)} ms`);
  await time('devices, behind', async () => (await client.call(deviceRoutes.list, { query })).total);
}

const postgres = await startPostgres();
let server: TestServer | undefined;
try {
  const databaseUrl = await postgres.createDatabase();
  server = await startServer({ databaseUrl });
  await enrolModels(server);
  await multiply(databaseUrl);
  const findings = await sql(databaseUrl, 'SELECT FROM findings');
  console.log(`${DEVICES} devices, ${findings.length} findings (target: a median under ${TARGET_MS} ms)`);
  await measure(server);
  await measureBehind(server);
  console.log(`load average: ${loadavg()[0]?.toFixed(1)}`);
} finally {
  await server?.remove();
  await postgres.stop();
}
