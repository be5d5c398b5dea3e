// What a device's hourly reports take in PostgreSQL over 15 months: `npx tsx bench/storage.ts [WEEKS]`.
// Devices report to a real server whose clock moves an hour at a time. They renew their lease and repeat their proofs
// daily, and a policy is published weekly. Below 65 weeks, the rest is projected from the growth in the second half.
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { groupFindings, mapLocks, type PolicyRef } from '@lockstep/model';
import { agentRoutes, complianceRoutes, policyRoutes } from '@lockstep/protocol';
import { evidenceText, iso } from '@lockstep/reporting';
import { EvidenceVerifier, heldLeaseSchema, sha256Hex, type Report } from '@lockstep/trust';
import { DataSource } from 'typeorm';
import { ENTITIES } from '../apps/server/src/app.module.js';
import { ReportPacker } from '../apps/server/src/archive/index.js';
import { Database } from '../apps/server/src/platform/database/database.js';
import { DATABASE_OPTIONS } from '../apps/server/src/platform/database/schema.js';
import { assess } from '../scripts/fleet/assess.js';
import { enrolled, type TestDevice } from '../test/server/device.fixture.js';
import { DAY_MS, movableClock } from '../test/support/clock.js';
import { sql, startPostgres } from '../test/support/postgres.js';
import { scratch } from '../test/support/programs.js';
import { startServer, type TestServer } from '../test/support/server.js';
import { heading, row } from './fleet/table.js';
import { releasedBuild } from './peers/released.js';

const RETAINED_WEEKS = 65;
const WEEKS = Number(process.argv[2] ?? 12);
/** The release stores the same for every week. */
const RELEASED_WEEKS = 2;
/** They share the pages that any table takes, however little it holds. */
const DEVICES = 4;
const HOUR_MS = 3_600_000;

interface Kind {
  title: string;
  projects: number;
  /** Whether each report carries all its parts, as a released agent's does. */
  whole?: boolean;
  build?: string;
  targetMb?: number;
}

async function publish({ url, token }: TestServer, databaseUrl: string, week: number): Promise<PolicyRef> {
  const file = 'policies/baseline.yaml';
  const text = readFileSync(file, 'utf8').replace(
    '- git.example.com',
    `$&\n        - git-${week}.example.com`,
  );
  const reply = await fetch(url + policyRoutes.publish.path, {
    method: policyRoutes.publish.method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ policies: [{ file, text }] }),
  });
  if (!reply.ok) throw new Error(await reply.text());
  return (await sql(databaseUrl, 'SELECT name, revision, digest FROM policies'))[0] as PolicyRef;
}

/** The agent's own evaluation. Each project lists a host that the policy overrides. */
function scanOf({ trust }: TestDevice, { projects, whole }: Kind): Partial<Report> {
  const machine = { platform: 'linux', account: 'dev', habit: 'clean' } as const;
  const { locks, survey } = assess(machine, trust, new Date());
  const sideProject = { hosts: ['cdn.example.org'], servers: {} };
  const [finding] = assess({ ...machine, sideProject }, trust, new Date()).findings;
  if (!finding) throw new Error('A project gave no finding.');
  const findings = Array.from({ length: projects }, (_, index) => ({
    ...finding,
    file: `/home/dev/src/${sha256Hex(String(index)).slice(0, 10)}/.claude/settings.json`,
  }));
  return { locks, survey, findings: whole ? findings : groupFindings(findings) };
}

/** What stays the same until the next day. */
function dailyOf({ trust }: TestDevice, policy: PolicyRef, nowMs: number): Partial<Report> {
  const issued = nowMs - randomInt(2000, 60_000);
  const term = { sequence: issued, issuedAt: iso(issued), expiresAt: iso(issued + 7 * DAY_MS) };
  const proofs = ['srt', 'claude-code'].map((runtime) => {
    const ranAt = iso(nowMs - randomInt(2000, 60_000));
    const locks = mapLocks(() => ({ result: 'proved', provedAt: ranAt }) as const);
    return {
      runtime,
      version: '2.1.290',
      digest: policy.digest,
      ranAt,
      result: 'proved',
      reason: null,
      locks,
    } as const;
  });
  const lease = heldLeaseSchema.parse({ ...trust.lease, ...term, policy });
  return { policy, lease, installedHash: sha256Hex(policy.digest), proofs };
}

/** Of each table that has rows for each device, with its indexes and its TOAST table. */
async function sizesOf(url: string): Promise<Map<string, number>> {
  const tables = await sql(
    url,
    `SELECT relname, pg_total_relation_size(oid)::float8 AS bytes FROM pg_class WHERE oid = 'devices'::regclass
       OR oid IN (SELECT conrelid FROM pg_constraint WHERE confrelid = 'devices'::regclass)`,
  );
  return new Map(tables.map(({ relname, bytes }) => [relname, bytes]));
}

async function verifiedReports({ client }: TestServer, from: number, to: number): Promise<number> {
  const verifier = new EvidenceVerifier();
  const query = { from: iso(from), to: iso(to) };
  for await (const text of evidenceText((cursor) =>
    client.call(complianceRoutes.evidence, { query: { ...query, cursor } }),
  )) {
    for (const line of text.trimEnd().split('\n')) {
      const refusal = await verifier.take(line);
      if (refusal) throw new Error(refusal.message);
    }
  }
  const result = verifier.end();
  return result.ok && result.value.gaps.length === 0 ? result.value.reports : 0;
}

async function measure(kind: Kind, url: string): Promise<void> {
  const folder = scratch();
  const clock = movableClock(`${folder.path}/clock`);
  const server = await startServer({
    databaseUrl: url,
    env: clock.env,
    ...(kind.build && { build: kind.build }),
  });
  const source = await new DataSource({ ...DATABASE_OPTIONS, entities: ENTITIES, url }).initialize();
  try {
    const [empty, began, weeks] = [await sizesOf(url), Date.now(), kind.build ? RELEASED_WEEKS : WEEKS];
    let policy = await publish(server, url, 0);
    const agents = [];
    for (let index = 0; index < DEVICES; index++) {
      const device = await enrolled(server);
      await device.sync();
      agents.push({ device, scan: scanOf(device, kind), daily: {}, previous: 0, known: new Set<string>() });
    }
    const packing = { reports: 0, ms: 0 };
    let halfway = empty;
    for (let hour = 0; hour < weeks * 168; hour++) {
      if (hour > 0 && hour % 168 === 0) policy = await publish(server, url, hour / 168);
      const now = Date.now() + hour * HOUR_MS;
      await Promise.all(
        agents.map(async (agent) => {
          const { device, previous, known } = agent;
          if (hour % 24 === 0) agent.daily = dailyOf(device, policy, now);
          const made = now - randomInt(500);
          const times = {
            counter: made + 1,
            previous,
            madeAt: iso(made),
            scannedAt: iso(made - randomInt(500)),
          };
          const report = { ...agent.scan, ...agent.daily, ...times };
          const { signed, states } = kind.whole
            ? { signed: await device.sign(report), states: new Map<string, string>() }
            : await device.pack(report);
          const body = {
            reports: [signed],
            states: [...states].flatMap(([hash, text]) => (known.has(hash) ? [] : text)),
          };
          const [result] = (await device.client.call(agentRoutes.report, { body })).results;
          if (result?.outcome !== 'stored') throw new Error(`A report was not stored: ${result?.message}`);
          for (const hash of states.keys()) known.add(hash);
          agent.previous = times.counter;
        }),
      );
      clock.pass(HOUR_MS);
      if (hour % 24 < 23) continue;
      // The server's timers and autovacuum do not follow this clock, so their work is done here.
      const started = performance.now();
      if (!kind.build) {
        const steps = new ReportPacker(new Database(source, 'postgres')).packAll(now, (_, error) => {
          throw error;
        });
        for await (const count of steps) packing.reports += count;
      }
      packing.ms += performance.now() - started;
      await source.query(`VACUUM ${[...empty.keys()].join()}`);
      if (hour + 1 === (weeks >> 1) * 168) halfway = await sizesOf(url);
    }

    const verified = await verifiedReports(server, began, Date.now() + weeks * 168 * HOUR_MS - 1000);
    if (verified !== DEVICES * weeks * 168) throw new Error(`Only ${verified} reports verify offline.`);
    const tables = [...(await sizesOf(url))].map(([table, bytes]) => {
      // Packing leaves about eight days in `reports`, however long the run, so there is no growth to project.
      const grown = table === 'reports' && !kind.build ? 0 : Math.max(bytes - (halfway.get(table) ?? 0), 0);
      const weekly = grown / (weeks - (weeks >> 1));
      const retained = bytes - (empty.get(table) ?? 0) + weekly * (RETAINED_WEEKS - weeks);
      return { table, mb: retained / DEVICES / 1e6 };
    });
    heading(`${kind.title} (${weeks} weeks run)`);
    row(
      'Stored for a device over 15 months',
      tables.reduce((sum, { mb }) => sum + mb, 0),
      ' MB',
      kind.targetMb,
    );
    for (const { table, mb } of tables) if (mb >= 0.02) row(`Of that, \`${table}\``, mb, ' MB');
    if (packing.reports > 0)
      row(
        "Packing a day's reports of 100,000 devices",
        ((packing.ms / packing.reports) * 2_400_000) / 60_000,
        ' min',
      );
  } finally {
    await Promise.all([server.remove(), source.destroy()]);
    folder.remove();
  }
}

const build = await releasedBuild();
const KINDS: Kind[] = [
  { title: 'A clean device', projects: 0, targetMb: 2 },
  { title: '200 projects', projects: 200, targetMb: 2 },
  { title: '200 projects, whole reports as from a released agent', projects: 200, whole: true },
  { title: 'The release: a clean device', projects: 0, whole: true, build },
  { title: 'The release: 200 projects', projects: 200, whole: true, build },
];
const postgres = await startPostgres();
try {
  for (const kind of KINDS) await measure(kind, await postgres.createDatabase());
} finally {
  await postgres.stop();
}
