// A month's report over 100,000 devices on PostgreSQL: `npx tsx bench/report.ts [DEVICES] [FOLDER FOR THE REPORTS]`.
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { mapLocks } from '@lockstep/model';
import { enrollmentRoutes, policyRoutes } from '@lockstep/protocol';
import { sql, startPostgres } from '../test/support/postgres.js';
import { LOCKSTEP, scratch, start } from '../test/support/programs.js';
import { startServer, type TestServer } from '../test/support/server.js';

/** As long as a held lock's usual reason. */
const REASON = 'No scanned file uses the routes left open: a setting. '.repeat(4);
const DEVICES = Number(process.argv[2] ?? 100_000);
const [MAX_SECONDS, MAX_MB] = [10, 300];
const [HOUR, DAY] = [3_600_000, 86_400_000];
const FROM = (Math.floor(Date.now() / DAY) - 30) * DAY;

/** Laptops that are awake for nine hours on five days of seven. One in fifty has two days' lapse, and one in twenty reports late. */
async function seed(url: string, server: TestServer): Promise<void> {
  const file = 'policies/baseline.yaml';
  await server.client.call(policyRoutes.publish, {
    body: { policies: [{ file, text: readFileSync(file, 'utf8') }] },
  });
  await server.client.call(enrollmentRoutes.create, { body: {} });
  await sql(
    url,
    `INSERT INTO devices (id, key_id, public_key, credential_hash, credential_counter, enrollment_id, labels, hostname,
       platform, agent_version, enrolled_at, serial, owner)
     SELECT gen_random_uuid(), n, '{}', n, 1, (SELECT id FROM enrollments), jsonb_build_object('team', 'team-' || n % 40),
       'laptop-' || n, 'linux', '0.1.0', to_timestamp(${FROM / 1000} - n), upper(left(md5(n::text), 10)),
       'user' || n || '@example.com'
     FROM generate_series(1, ${DEVICES}) n`,
  );
  const held = { state: 'held', basis: 'enforced' };
  const broken = {
    state: 'broken',
    basis: null,
    reason: 'sandbox.excludedCommands in /home/dev/.claude/settings.json takes effect.',
  };
  const locks = (first: object): string =>
    JSON.stringify({ sandbox: first, domains: first, readPaths: first, failIfUnavailable: held });
  await sql(
    url,
    `WITH spans AS MATERIALIZED (
       SELECT kind, number, min(at) AS starts, max(at) + ${9 * HOUR} AS ends,
         json_agg(json_build_array(at, at + ${9 * HOUR}, (kind % 20 = 1)::int) ORDER BY at) AS cover
       FROM generate_series(0, 99) kind, generate_series(0, 29) d,
         LATERAL (SELECT ${FROM} + d * ${DAY}::bigint + kind % 12 * ${HOUR} AS at, 1 + (d >= 14)::int + (d >= 16)::int AS number) shift
       WHERE d % 7 < 5 OR kind % 10 = 0 GROUP BY kind, number)
     INSERT INTO observations (device_id, number, facts, reasons, behind, cover, lease_ends_ms, reported_ms, starts_ms, ends_ms)
     SELECT id, number, json_build_object('locks', CASE WHEN number = 2 AND kind % 50 = 1 THEN $2::json ELSE $1::json END,
         'policy', (SELECT json_build_object('name', name, 'revision', revision, 'digest', digest) FROM policies), 'doubt', NULL),
       $3::json, '[]', cover, ends + ${DAY}, ends, starts, ends
     FROM devices JOIN spans ON kind = position % 100`,
    [locks(held), locks(broken), JSON.stringify(mapLocks(() => REASON))],
  );
  await sql(url, 'VACUUM ANALYZE');
}

/** From Linux's /proc. Zero once the process has ended. */
function peakMb(pid: number | undefined): number {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

/** Processor time, which other work on the machine does not inflate. Linux counts it in hundredths. */
function cpuSeconds(pid: number | undefined, whose: 'own' | 'ended children'): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  const [user, system] = fields.slice(whose === 'own' ? 11 : 13);
  return (Number(user) + Number(system)) / 100;
}

function endOf(file: string): string {
  const [descriptor, tail] = [openSync(file, 'r'), Buffer.alloc(32_768)];
  const length = readSync(
    descriptor,
    tail,
    0,
    tail.length,
    Math.max(0, fstatSync(descriptor).size - tail.length),
  );
  closeSync(descriptor);
  return tail.toString('utf8', 0, length);
}

async function meets(server: TestServer, out: string): Promise<boolean> {
  const period = ['--from', new Date(FROM).toISOString(), '--to', new Date(FROM + 30 * DAY).toISOString()];
  const cpu = (): number[] => [
    cpuSeconds(process.pid, 'ended children'),
    cpuSeconds(server.running.child.pid, 'own'),
  ];
  const before = cpu();
  const started = performance.now();
  const running = start(process.execPath, [LOCKSTEP, 'report', ...period, '--out', out], { env: server.env });
  let commandMb = 0;
  const sampler = setInterval(() => (commandMb = Math.max(commandMb, peakMb(running.child.pid))), 50);
  const { code, stderr } = await running.ended;
  clearInterval(sampler);
  const seconds = (performance.now() - started) / 1000;
  const whole = new RegExp(`"totals":\\{"devices":${DEVICES},| ${DEVICES.toLocaleString('en-US')} devices`);
  if (code !== 0 || !whole.test(endOf(out))) throw new Error(`${out} does not cover every device. ${stderr}`);
  const serverMb = peakMb(server.running.child.pid);
  const [commandCpu, serverCpu] = cpu().map((total, index) => (total - (before[index] ?? 0)).toFixed(1));
  console.log(
    `${out.split('.').at(-1)}: ${seconds.toFixed(1)} s; the command ${commandMb.toFixed(0)} MB and ${commandCpu} s of CPU, the server ${serverMb.toFixed(0)} MB and ${serverCpu} s`,
  );
  return seconds < MAX_SECONDS && [commandMb, serverMb].every((mb) => mb > 0 && mb < MAX_MB);
}

const [postgres, folder] = [await startPostgres(), scratch()];
let server: TestServer | undefined;
try {
  const databaseUrl = await postgres.createDatabase();
  server = await startServer({ databaseUrl });
  await seed(databaseUrl, server);
  console.log(
    `${DEVICES} devices, 30 days (target: under ${MAX_SECONDS} s, and ${MAX_MB} MB in each process)`,
  );
  for (const format of ['csv', 'json', 'html']) {
    if (!(await meets(server, join(process.argv[3] ?? folder.path, `report.${format}`))))
      process.exitCode = 1;
  }
} finally {
  await server?.remove();
  await postgres.stop();
  folder.remove();
}
