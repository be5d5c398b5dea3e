// A scripted month, through the real server and the built `lockstep`.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deviceRoutes, serverRoutes } from '@lockstep/protocol';
import type { Lock, LockState } from '@lockstep/model';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { actionsOn, policy, publish } from '../server/admin.fixture.js';
import { enrolled, HELD, type TestDevice } from '../server/device.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';

const HOUR = 3_600_000;
/** Midnight UTC, 45 days ago. */
const START = (Math.floor(Date.now() / (24 * HOUR)) - 45) * 24 * HOUR;
const time = (day: number, hour = 0) => new Date(START + (day * 24 + hour) * HOUR).toISOString();
const MONTH = ['--from', time(0), '--to', time(30)];
const [FORMULA, SCRIPT] = ['=cmd()', '<script>alert(1)</script>\u001b[2J\u2028'];

const folder = scratch();
let databaseUrl: string;
let server: TestServer;
let laptop: TestDevice;
let old: TestDevice;

const cli = (args: string[], env = {}) =>
  lockstep(args, { env: { ...server.env, ...env }, cwd: folder.path });
const lock = (state: LockState): Lock => ({ state, basis: null, reason: `${SCRIPT} made it ${state}` });

async function scripted(hostname: string, labels: object, enrolledAt: string, script: [string, LockState][]) {
  const device = await enrolled(server, { team: 'month', ...labels }, hostname);
  await device.sync();
  await sql(databaseUrl, 'UPDATE devices SET enrolled_at = $2 WHERE id = $1', [device.id, enrolledAt]);
  const lease = { ...device.trust.lease!, issuedAt: enrolledAt };
  const machine = { ...device.machine, serial: `SN-${enrolledAt}` };
  const signed = [];
  for (const [madeAt, state] of script)
    signed.push(
      await device.sign({
        madeAt,
        lease,
        machine,
        locks: state === 'held' ? HELD : { ...HELD, domains: lock(state) },
      }),
    );
  while (signed.length > 0) await device.send(...signed.splice(0, 50));
  return device;
}

beforeAll(async () => {
  databaseUrl = await migratedDatabase();
  server = await startServer({ databaseUrl });
  await publish(server, policy('month'));
  // It reports from 09:00 to 16:00 each day, which covers nine hours.
  const states: Record<number, LockState> = {
    3: 'broken',
    4: 'broken',
    10: 'off',
    11: 'exempt',
    12: 'unknown',
    20: 'unavailable',
  };
  const hours = Array.from({ length: 30 * 8 }, (_, index) => [index >> 3, 9 + (index % 8)] as const);
  laptop = await scripted(
    FORMULA,
    {},
    time(-1),
    hours.map(([day, hour]) => [time(day, hour), states[day] ?? 'held']),
  );
  old = await scripted(SCRIPT, { site: '<script>' }, time(10), [[time(10, 1), 'held']]);
  await server.client.call(deviceRoutes.retire, { params: { id: old.id }, body: { at: time(12) } });
  writeFileSync(
    join(folder.path, 'mdm.csv'),
    `Device Name;Serial Number\na;SN-${time(-1)}\n@ghost<b>;GHOST1\n`,
  );
});
afterAll(async () => {
  await server?.remove();
  folder.remove();
});

test.each(['UTC', 'Pacific/Chatham', 'America/Los_Angeles'])(
  'the month gives exact figures in %s',
  async (TZ) => {
    const result = await cli(
      ['report', '--json', '--from', time(0).slice(0, 10), '--to', `${time(30).slice(0, 10)}T05:30+05:30`],
      { TZ },
    );
    expect(result.stderr).toContain('in UTC');
    const { devices, totals, revisions, period, twoPersonRuleOff } = result.json;
    expect(period).toEqual({ from: time(0), to: time(30) });
    expect(devices[0].denominatorMs).toBe(720 * HOUR);
    expect(devices[0].locks.domains.time).toEqual({
      heldMs: 216 * HOUR,
      enforcedMs: 216 * HOUR,
      lapsedMs: 27 * HOUR,
      offMs: 9 * HOUR,
      exemptMs: 9 * HOUR,
      unobservedMs: 459 * HOUR,
      lateMs: 261 * HOUR,
    });
    expect(devices[0].lapses).toMatchObject([
      {
        lock: 'domains',
        state: 'broken',
        from: time(3, 9),
        to: time(4, 18),
        lapsedMs: 18 * HOUR,
        cause: lock('broken').reason,
      },
      { state: 'unavailable', from: time(20, 9), to: time(20, 18) },
    ]);
    expect(devices[1]).toMatchObject({ hostname: SCRIPT, denominatorMs: 48 * HOUR, retiredAt: time(12) });
    expect(totals).toMatchObject({
      devices: 2,
      retired: 1,
      denominatorMs: 768 * HOUR,
      locks: { sandbox: { time: { heldMs: 272 * HOUR } } },
    });
    expect(totals.trend[10]).toMatchObject({ denominatorMs: 48 * HOUR, compliantMs: 11 * HOUR });
    expect(revisions).toMatchObject([
      {
        name: 'month',
        devices: 2,
        outside: expect.arrayContaining([expect.objectContaining({ name: 'shellStartup' })]),
      },
    ]);
    expect(twoPersonRuleOff).toEqual([period]);
  },
);

test('one moment shows the devices then in service, as they stood', async () => {
  const at = async (...args: string[]) =>
    (await cli(['report', '--format', 'json', '--at', ...args])).json.devices.map(({ verdict }) => verdict);
  expect(await at(time(3, 9))).toEqual(['non-compliant']);
  expect(await at(time(10, 2))).toEqual(['unknown', 'compliant']);
  expect(await at(time(10, 2), '--label', 'site=<script>')).toEqual(['compliant']);
});

test.each([
  [['--at', '2026-03-01T09:00'], 2, 'no time zone'],
  [['--at', '2026-02-30'], 2, 'Give a date'],
  [['--at', '2999-01-01'], 1, '--at 2999-01-01T00:00:00.000Z is refused: it lies in the future'],
])('report %j is refused', async (args, code, why) => {
  expect(await cli(['report', ...args])).toMatchObject({
    code,
    stdout: '',
    stderr: expect.stringContaining(why),
  });
});

test("every format lists the machine that never enrolled, and keeps people's text as text", async () => {
  const render = async (format: string) =>
    (await cli(['report', ...MONTH, '--inventory', 'mdm.csv', '--format', format])).stdout;
  const [csv, html, text, json] = [
    await render('csv'),
    await render('html'),
    await render('text'),
    await render('json'),
  ];
  for (const output of [csv, html, text, json]) {
    expect(output).toContain('GHOST1');
    expect(['\u001b', '\u2028'].filter((character) => output.includes(character))).toEqual([]);
  }
  const rows = parse<Record<string, string>>(csv, { columns: true });
  expect(rows.find(({ record }) => record === 'device')).toMatchObject({
    hostname: `'${FORMULA}`,
    domains_held_seconds: String(216 * 3600),
  });
  expect(rows.filter(({ record }) => record === 'never-enrolled')).toMatchObject([
    { hostname: "'@ghost<b>" },
  ]);
  expect(rows.at(-1)!.record).toBe('end');
  expect(html).toContain('&#60;script&#62;alert(1)');
  expect(html).not.toMatch(/<script|ghost<b>|(src|href)="[^#]/);
});

test('a report that is cut off fails, and leaves an older file alone', async () => {
  writeFileSync(join(folder.path, 'last.csv'), 'older');
  await sql(databaseUrl, 'ALTER TABLE observations RENAME TO away');
  onTestFinished(async () => {
    await sql(databaseUrl, 'ALTER TABLE away RENAME TO observations');
  });
  const printed = await cli(['report', '--format', 'csv']);
  expect(printed).toMatchObject({ code: 1, stderr: expect.stringContaining('incomplete') });
  expect(parse(printed.stdout).at(-1)![0]).toBe('incomplete');
  expect((await cli(['report', '--out', 'last.csv'])).code).toBe(1);
  expect(readdirSync(folder.path).filter((name) => name.startsWith('last'))).toEqual(['last.csv']);
  expect(readFileSync(join(folder.path, 'last.csv'), 'utf8')).toBe('older');
});

test('an owner is set, and a retirement cannot hide time in which the device reported', async () => {
  expect(
    (await cli(['devices', 'set', laptop.id, '--owner', 'it@example.com', '--json'])).json,
  ).toMatchObject({ owner: 'it@example.com', serial: `SN-${time(-1)}` });
  expect(await cli(['devices', 'retire', laptop.id, '--at', time(2)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('still reported'),
  });
  await expect(old.report()).rejects.toThrow('revoked');
  expect(await actionsOn(server, old.id)).toEqual(['device.enrolled', 'device.retired']);
});

test('an evidence bundle verifies with no server, and no altered copy does', async () => {
  // Large enough that one device's reports span parts.
  const bulky = await enrolled(server);
  for (let index = 0; index < 3; index++)
    await bulky.report({ locks: { ...HELD, domains: { ...lock('off'), reason: 'x'.repeat(1_000_000) } } });
  expect((await cli(['evidence', 'export', '--out', 'bundle.jsonl'])).code).toBe(0);
  const lines = readFileSync(join(folder.path, 'bundle.jsonl'), 'utf8').trimEnd().split('\n');
  const { root } = await server.client.call(serverRoutes.session, {});
  const verify = async (copy: string[], key = root) => {
    writeFileSync(join(folder.path, 'copy.jsonl'), copy.join('\r\n'));
    return (
      await lockstep(['evidence', 'verify', 'copy.jsonl', `--root-key=${key}`, '--json'], {
        cwd: folder.path,
      })
    ).json;
  };
  expect(await verify(lines)).toMatchObject({
    ok: true,
    root,
    devices: 3,
    reports: 244,
    revisions: 1,
    reportsOfUnknownRevisions: 0,
  });
  expect((await verify(lines, 'A'.repeat(43))).error.code).toBe('root-mismatch');
  for (const [copy, why] of [
    [lines.toSpliced(9, 1), /line \d+: .*removed/],
    [lines.with(9, lines[9]!.replace(/.{8}"}$/, 'AAAAAAAA"}')), /line 10: .*signature/],
    [lines.toSpliced(1, 2), /line 2: .*missing/],
    [lines.slice(0, -1), /cut off/],
    [[...lines, lines[9]!], /added/],
  ] as const)
    expect((await verify([...copy])).error.message).toMatch(why);
});

test('a report says when the two-person rule was off', async () => {
  const since = new Date().toISOString();
  for (const twoPersonRule of [true, false]) await setRule(twoPersonRule);
  const { twoPersonRuleOff: off, period } = (await cli(['report', '--json', '--from', since])).json;
  expect(off).toMatchObject([{ from: since }, { to: period.to }]);
  expect(off[0].to < off[1].from).toBe(true);
});

const setRule = (after: boolean) =>
  sql(
    databaseUrl,
    `INSERT INTO audit_events (at, actor, action, subject, details) VALUES (clock_timestamp(), 'admin', 'setting.changed', 'twoPersonRule', $1)`,
    [{ before: !after, after }],
  );

test('pruning keeps every figure from the boundary on, and a report says what it lacks', async () => {
  await sql(databaseUrl, 'UPDATE reports SET received_at = made_at');
  const before = (await cli(['report', '--json', '--from', time(18), '--to', time(30)])).json;
  expect(before.retention).toMatchObject({ months: 15, exceeded: false });
  await server.restart({ LOCKSTEP_RETENTION_MONTHS: '1', TZ: 'Pacific/Chatham' });
  await server.running.prints(/pruned old history/);
  expect((await cli(['report', '--json', '--from', time(18), '--to', time(30)])).json.devices).toEqual(
    before.devices,
  );

  const { retention, notices, devices } = (await cli(['report', '--json', ...MONTH])).json;
  expect(notices).toEqual([expect.stringContaining('retention of 1 month')]);
  expect(devices[0].unvouched).toContainEqual({
    cause: 'pruned',
    ms: Date.parse(retention.keptFrom) - START,
  });
  expect(await sql(databaseUrl, 'SELECT 1 FROM reports WHERE made_at < $1', [time(13)])).toEqual([]);
  const { items } = await server.client.call(deviceRoutes.history, {
    params: { id: laptop.id },
    query: { limit: 5 },
  });
  expect(items.map(({ at }) => at <= retention.keptFrom)).toEqual([true, true, true, true, false]);
});
