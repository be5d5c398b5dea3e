// Packing and pruning change nothing that anyone is told. One server lives through three weeks, and then 15 months.
import { randomBytes } from 'node:crypto';
import { mapLocks } from '@lockstep/model';
import {
  agentRoutes,
  complianceRoutes,
  enrollmentRoutes,
  poolRoutes,
  rolloutRoutes,
} from '@lockstep/protocol';
import { evidenceText, iso } from '@lockstep/reporting';
import { EvidenceVerifier, statesNamedBy, type Report, type RuntimeProof } from '@lockstep/trust';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ENTITIES } from '../../apps/server/src/app.module.js';
import { ReportArchive, ReportPacker, ReportPruner } from '../../apps/server/src/archive/index.js';
import { RetentionRepository } from '../../apps/server/src/operations/retention/retention.repository.js';
import { Database } from '../../apps/server/src/platform/database/database.js';
import { DATABASE_OPTIONS } from '../../apps/server/src/platform/database/schema.js';
import { DAY_MS, movableClock } from '../support/clock.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { outcome, policy, publish } from './admin.fixture.js';
import { enrolled, TestDevice } from './device.fixture.js';

const STEP_MS = DAY_MS / 2;
const STEPS = 44;
const folder = scratch();
const clock = movableClock(`${folder.path}/clock`);
const began = Date.now();
const day = (number: number) => began + number * DAY_MS;
let passedMs = 0;
const now = () => Date.now() + passedMs;

let url: string;
let server: TestServer;
let database: Database;
/** `changing` names its states, and `whole` carries them as a released agent does. `quiet` stops after three reports. */
let changing: TestDevice, whole: TestDevice, quiet: TestDevice;
let jobs: TestDevice[];
const sent = new Map<TestDevice, string[]>();

/** Each is large enough that a few fill one part of an evidence bundle. */
const FINDINGS = Array.from({ length: 6 }, () => [
  {
    user: 'dev',
    file: '/f',
    scope: 'user',
    key: 'k',
    effect: 'blocked',
    lock: null,
    message: randomBytes(250_000).toString('hex'),
  } as const,
]);

function proofOf({ trust }: TestDevice, ranAt: string, version: string): RuntimeProof {
  const locks = mapLocks(() => ({ result: 'proved', provedAt: ranAt }) as const);
  const { digest } = trust.grant!.policy;
  return { runtime: 'srt', version, digest, ranAt, result: 'proved', reason: null, locks };
}

async function report(device: TestDevice, overrides: Partial<Report> = {}) {
  const fields = { madeAt: iso(now()), scannedAt: iso(now()), ...overrides };
  const { signed, states } =
    device === whole ? { signed: await device.sign(fields), states: new Map() } : await device.pack(fields);
  const body = { reports: [signed], states: [...states.values()] };
  expect((await device.client.call(agentRoutes.report, { body })).results).toEqual([{ outcome: 'stored' }]);
  sent.set(device, [...(sent.get(device) ?? []), signed]);
}

async function ranJob(token: string) {
  const job = await (await TestDevice.create(server, 'job')).enroll(token);
  await report(job, { lease: changing.trust.lease, findings: FINDINGS[0]! });
  return job;
}

beforeAll(async () => {
  url = await migratedDatabase();
  server = await startServer({ databaseUrl: url, env: clock.env });
  const source = await new DataSource({ ...DATABASE_OPTIONS, entities: ENTITIES, url }).initialize();
  database = new Database(source, 'postgres');
  await publish(server, policy('kept'));
  const device = async () => {
    const made = await enrolled(server, { team: 'kept' });
    await made.sync();
    return made;
  };
  [changing, whole, quiet] = [await device(), await device(), await device()];
  const { token } = await server.client.call(enrollmentRoutes.create, {
    body: { ephemeral: true, uses: 9, lifetimeSeconds: 30 * 86_400 },
  });
  jobs = [];
  for (let step = 0; step < STEPS; step++) {
    const findings = step % 4 === 1 ? FINDINGS[(step >> 2) % FINDINGS.length]! : [];
    const proofs = [proofOf(changing, iso(day(step >> 1)), step < 20 ? '1' : '2')];
    await report(changing, { findings, proofs, ...(step === 12 && { previous: 0 }) });
    await report(whole, step === 9 ? { madeAt: iso(now() + 400 * DAY_MS) } : {});
    if (step < 3) await report(quiet);
    if ([2, 21, 30].includes(step)) jobs.push(await ranJob(token));
    clock.pass(STEP_MS);
    passedMs += STEP_MS;
  }
  // Revoked on the fourth day, which the device heard of with its next report.
  await sql(
    url,
    `INSERT INTO exceptions (id, device_id, kind, value, opens, notes, reason, seconds, account, state, requested_at,
       approved_at, ended_at, expires_at, changed)
     VALUES (gen_random_uuid(), $1, 'command', 'make', 'make', '[]', 'r', 1, 'dev', 'revoked', $2, $2, $3, $4, 1)`,
    [whole.id, iso(day(3)), iso(day(3.2)), iso(day(6))],
  );
});
afterAll(async () => {
  await Promise.all([server?.remove(), database?.close()]);
  folder.remove();
});

const count = async (rows: string, ...values: unknown[]): Promise<number> =>
  (await sql(url, `SELECT count(*)::int FROM ${rows}`, values))[0].count;
const periodOf = (from: number, to: number) => ({ from: iso(day(from)), to: iso(day(to)) });

async function bundle(query = periodOf(-1, 22)) {
  let text = '';
  for await (const part of evidenceText((cursor) =>
    server.client.call(complianceRoutes.evidence, { query: { ...query, cursor } }),
  ))
    text += part;
  return text.trimEnd().split('\n');
}

async function verdictOn(lines: string[]) {
  const verifier = new EvidenceVerifier();
  for (const line of lines) {
    const refusal = await verifier.take(line);
    if (refusal) return refusal;
  }
  return verifier.end();
}

const ofType = (lines: string[], type: string) =>
  lines.filter((line) => line.startsWith(`{"type":"${type}"`)).map((line) => JSON.parse(line));

/** All that an auditor can ask for about a period. Seals are dated, and long lines would swamp a failure's message. */
async function toldOf(from: number, to: number) {
  const query = periodOf(from, to);
  const lines = (await bundle(query)).filter((line) => !line.startsWith('{"type":"seal"'));
  return {
    evidence: lines.map((line) => (line.startsWith('{"type":"state"') ? line.slice(0, 100) : line)),
    devices: await server.client.call(complianceRoutes.devices, { query }),
    pools: await server.client.call(poolRoutes.list, { query }),
  };
}

/** Just before the third week is due. */
async function packAll() {
  const faults: string[] = [];
  let packed = 0;
  for await (const step of new ReportPacker(database).packAll(day(21.9), (id) => faults.push(id)))
    packed += step;
  return { packed, faults };
}

async function storedOf({ id }: TestDevice) {
  const all: string[] = [];
  for await (const reports of new ReportArchive(database).reports({ deviceId: id }))
    all.push(...reports.map(({ signed }) => signed));
  return all;
}

test('a pack that cannot be stored leaves every row, and holds up no other device', async () => {
  await sql(
    url,
    `CREATE TRIGGER trap BEFORE DELETE ON reports FOR EACH ROW WHEN (OLD.device_id <> '${quiet.id}')
     EXECUTE FUNCTION refuse_change()`,
  );
  const { packed, faults } = await packAll().finally(() => sql(url, 'DROP TRIGGER trap ON reports'));
  expect(faults.sort()).toEqual([changing.id, whole.id].sort());
  // All but its newest.
  expect([packed, await count('report_packs')]).toEqual([2, 1]);
  expect(await count('reports WHERE device_id = $1', changing.id)).toBe(STEPS);
});

test('replicas that pack at once change no byte of a report, and nothing that anyone is told', async () => {
  const told = async () => [
    await toldOf(-1, 22),
    await toldOf(3.1, 4.8),
    await toldOf(6.2, 9.2),
    await toldOf(12.7, 15.2),
    await server.client.call(rolloutRoutes.delivery, {
      body: { policies: [changing.trust.grant!.policy], timed: true },
    }),
  ];
  const [before, proofs] = [await told(), await count('device_proofs')];
  const runs = await Promise.all([packAll(), packAll(), packAll()]);
  expect(runs.flatMap(({ faults }) => faults)).toEqual([]);
  expect(runs.reduce((sum, { packed }) => sum + packed, 0)).toBe(2 * 28);
  expect(await count('reports WHERE device_id = $1', changing.id)).toBe(STEPS - 28);
  // Fourteen days became one row for each week, and one for the new version.
  expect(await count('device_proofs')).toBe(proofs - 14 + 3);
  expect(await told()).toEqual(before);
  for (const [device, reports] of sent) expect(await storedOf(device)).toEqual(reports);
  expect(await packAll()).toEqual({ packed: 0, faults: [] });
});

test('a bundle carries each state once across its parts, and fails without one or with another', async () => {
  const lines = await bundle();
  expect(ofType(lines, 'seal').length).toBeGreaterThan(2);
  expect(ofType(lines, 'state').length).toBe(await count('report_states'));
  expect(await verdictOn(lines)).toMatchObject({ ok: true, value: { reports: 2 * STEPS + 6 } });

  // The server seals what it has, so only the device's signature can show these.
  const [hash] = statesNamedBy(sent.get(changing)![0]!);
  const [own, key] = ['WHERE device_id = $1 AND hash = $2', [changing.id, hash]];
  await sql(url, `UPDATE report_states SET state = ' ' || state ${own}`, key);
  expect(await verdictOn(await bundle())).toMatchObject({ code: 'digest-mismatch', message: /state/ });
  const [{ state }] = await sql(url, `DELETE FROM report_states ${own} RETURNING state`, key);
  expect(await verdictOn(await bundle())).toMatchObject({ message: expect.stringMatching(/state.*missing/) });
  await sql(url, 'INSERT INTO report_states VALUES ($1, $2, $3)', [...key, state.slice(1)]);
});

test('a copy is noticed from a report that is packed', async () => {
  // The report after this one passed over it.
  const [{ counter }] = (
    await new ReportArchive(database).dates([{ deviceId: changing.id, from: day(5.9), to: day(6.1) }])
  )[0]! as [{ counter: number }];
  expect(await outcome(report(changing, { previous: counter - 1 }))).toBe('ok');
  expect(await outcome(report(changing, { previous: counter }))).toMatch(/cloned/);
});

async function prune(boundary: number) {
  const deleted: Record<string, number> = {};
  for await (const step of new RetentionRepository(database, new ReportPruner(database)).prune(
    new Date(boundary),
  ))
    for (const [table, rows] of Object.entries(step)) deleted[table] = (deleted[table] ?? 0) + rows;
  return deleted;
}

async function expectOnlyNamedStates(device: TestDevice) {
  const stored = await sql(url, 'SELECT hash FROM report_states WHERE device_id = $1', [device.id]);
  expect(new Set(stored.map(({ hash }) => hash))).toEqual(
    new Set((await storedOf(device)).flatMap(statesNamedBy)),
  );
}

test('pruning takes old packs and ephemeral devices, and no word of a period that is kept', async () => {
  const boundary = day(11);
  // Only the mark, which is in every answer.
  await sql(url, 'UPDATE retention SET pruned_before = $1', [iso(boundary)]);
  const told = async () => [
    await toldOf(11, 22),
    await server.client.call(poolRoutes.list, { query: { from: iso(boundary), to: iso(boundary) } }),
  ];
  const before = await told();
  expect(before[1]).toMatchObject({ items: [{ devices: 1 }] });
  expect(await prune(boundary)).toMatchObject({ reports: 2 * 14 + 3 + 2, devices: 1 });
  expect(await told()).toEqual(before);
  expect(await Promise.all(jobs.map(({ id }) => count('devices WHERE id = $1', id)))).toEqual([0, 1, 1]);
  for (const device of sent.keys()) await expectOnlyNamedStates(device);
});

test('an ephemeral device waits for its activity to be pruned', async () => {
  await sql(url, `INSERT INTO activity_shares VALUES ($1, 1, 1, 1, 0, 'dev')`, [jobs[1]!.id]);
  expect(await prune(day(12))).not.toHaveProperty('devices');
  await sql(url, 'DELETE FROM activity_shares');
  expect(await prune(day(12))).toMatchObject({ devices: 1, device_states: 1 });
});

test('a state stays if a report that names it is being taken as the last one goes', async () => {
  // The only reports that name its first proofs are in the pack that goes next.
  const naming = sent.get(changing)![14]!;
  const intake = new pg.Client(url);
  await intake.connect();
  await intake.query(`BEGIN; SELECT FROM devices WHERE id = '${changing.id}' FOR NO KEY UPDATE`);
  const pruning = prune(day(14.2));
  await vi.waitFor(async () => {
    const waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    expect(await count(waiting)).toBe(1);
  }, 60_000);
  await intake.query('INSERT INTO reports VALUES ($1, 9999, $2, $2, $3)', [changing.id, iso(now()), naming]);
  await intake.query('COMMIT');
  await intake.end();
  expect((await pruning).report_states).toBeGreaterThan(0);
  await expectOnlyNamedStates(changing);
});

test('a device is asked again for the states that went with its newest report, however recent that was', async () => {
  const device = await enrolled(server, { team: 'kept' });
  await report(device);
  // To the pruning it is then old, as it is to a clock that is far ahead.
  await sql(url, 'UPDATE reports SET received_at = $2 WHERE device_id = $1', [device.id, iso(day(0))]);
  expect(await prune(day(14.2))).toMatchObject({ reports: 1 });
  const { signed, states } = await device.pack({ madeAt: iso(now()), scannedAt: iso(now()) });
  expect(await device.client.call(agentRoutes.report, { body: { reports: [signed] } })).toEqual({
    missing: [...states.keys()],
    results: [],
  });
  await report(device);
  await expectOnlyNamedStates(device);
});

test('the server packs by itself', async () => {
  await server.stop();
  clock.pass(DAY_MS);
  passedMs += DAY_MS;
  // Or it would doubt a clock that has run three weeks since it last noted the time.
  await sql(url, 'UPDATE known_time SET known_at = $1', [iso(now())]);
  await server.restart();
  await server.running.prints(/packed old reports/);
  expect(await count('reports WHERE device_id = $1', whole.id)).toBeLessThan(3);
});

test('every table that refers to devices has an index for it, or deleting one would read the whole table', async () => {
  expect(
    await sql(
      url,
      `SELECT conname FROM pg_constraint WHERE confrelid = 'devices'::regclass AND NOT EXISTS (
         SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = conkey[1] AND indpred IS NULL)`,
    ),
  ).toEqual([]);
});
