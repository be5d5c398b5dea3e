// `lockstep activity`, and the client sessions in `devices show` and the compliance report.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { activityRoutes, complianceRoutes, deviceRoutes, serverRoutes } from '@lockstep/protocol';
import { parse } from 'csv-parse/sync';
import { afterAll, expect, test } from 'vitest';
import { at, began, blocked, daysAgo, sendActivity, wouldBlock } from '../server/activity.fixture.js';
import { policy, publish } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { lockstep, scratch } from '../support/programs.js';
import { startServer } from '../support/server.js';

const server = await startServer({ databaseUrl: await migratedDatabase() });
const folder = scratch();
afterAll(async () => {
  await server.remove();
  folder.remove();
});

const admin = (line: string) => lockstep(line.split(' '), { env: server.env, cwd: folder.path });
const linesOf = (text: string) => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
const HOSTILE = '=cmd|x\u001b[2J\u009b\n"';

test('the list is an array for a script and a table for a person, and says when it is cut short', async () => {
  const device = await enrolled(server, { team: 'list' }, 'laptop-1');
  const [old, now] = [daysAgo(20), daysAgo(0)];
  const counts = [
    blocked('api.vendor.test:443', { count: 3, ...at(now) }),
    blocked('api.vendor.test:443', { user: HOSTILE, extension: '@tracker', ...at(old) }),
    wouldBlock('docs.vendor.test:443', { user: 'eve', ...at(now) }),
  ];
  await sendActivity(device, counts, { omitted: [{ user: 'eve', count: 1200, at: now }] });

  const json = await admin(
    'activity list --since 30d --label team=list --device laptop-1 --outcome blocked --json',
  );
  const row = { kind: 'connect', target: 'api.vendor.test:443', outcome: 'blocked' };
  expect(json.json).toEqual([{ ...row, count: 4, devices: 1, users: 2, firstAt: old, lastAt: now }]);
  expect(json.stderr).toMatch(/cut short: 1 account on 1 device .* 1,200 events/);

  expect((await admin('activity dismiss API.vendor.test')).stdout).toContain('Dismissed api.vendor.test:443');
  const { stdout } = await admin('activity list');
  expect(stdout).toMatch(/^1 +1 +3 +blocked +connect +\S+ +api\.vendor\.test:443 +dismissed$/m);
  expect(stdout).toMatch(
    /docs\.vendor\.test:443 +cut short\n\nThe list is cut short[^]*lockstep policy suggest/,
  );
  await admin('activity dismiss api.vendor.test:443 --undo');
  expect(parse((await admin('activity list --format csv')).stdout, { columns: true })).toMatchObject([
    { ...row, count: '3', dismissed: 'false', cut_short: 'false' },
    { target: 'docs.vendor.test:443', cut_short: 'true' },
  ]);

  const shown = '=cmd|x\\u001b[2J\\u009b\\u000a"';
  expect((await admin('activity show api.vendor.test --since 30d')).stdout).toContain(`laptop-1  ${shown}`);
  const people = await admin('activity show api.vendor.test --since 30d --format csv');
  expect(parse(people.stdout, { columns: true })).toMatchObject([
    { user: 'dev', hostname: 'laptop-1' },
    { user: `'${shown}`, extension: "'@tracker" },
  ]);
  expect(await admin('activity show https://api.vendor.test/')).toMatchObject({ code: 2, stdout: '' });
});

test('an export that resumes misses nothing, not even an old day, and says which line replaces which', async () => {
  const device = await enrolled(server, { team: 'siem' }, 'laptop-2');
  const pull = async () =>
    linesOf((await admin('activity export --label team=siem --state pulled.json')).stdout);
  const now = daysAgo(0);
  const many = (user: string) =>
    Array.from({ length: 400 }, (_, n) => blocked(`h${n}.siem.test:443`, { user, ...at(now) }));
  for (const user of ['ann', 'bob', HOSTILE]) await sendActivity(device, many(user));
  const first = await pull();
  expect(new Set(first.map(({ id }) => id)).size).toBe(1200);
  expect(first[0]).toEqual({
    ...blocked('h0.siem.test:443', { user: 'ann', ...at(now) }),
    id: expect.any(String),
    sequence: expect.any(Number),
    day: now.slice(0, 10),
    device: device.id,
    hostname: 'laptop-2',
    owner: null,
    extension: null,
    cutShort: false,
  });

  await sendActivity(device, [many('ann')[0]!, blocked('late.siem.test:443', at(daysAgo(40)))]);
  const second = await pull();
  expect(second).toMatchObject([{ id: first[0].id, count: 2 }, { target: 'late.siem.test:443' }]);
  expect(second[0].sequence).toBeGreaterThan(first.at(-1).sequence);

  const download = async (query: object) => {
    const headers = { authorization: `Bearer ${server.token}` };
    return (await fetch(server.client.urlOf(activityRoutes.export, { query }), { headers })).text();
  };
  const whole = await download({ device: device.id });
  expect(linesOf(whole)).toEqual([...first.slice(1), ...second]);
  expect(whole).not.toContain('\u009b');
  expect(await download({ after: second[1].sequence })).toBe('');

  const toFile = () => admin('activity export --state pulled.json --out new.jsonl --json');
  expect((await toFile()).json).toMatchObject({ file: 'new.jsonl', lines: 0 });
  expect((await toFile()).json.error.message).toContain('would not come again');

  writeFileSync(join(folder.path, 'pulled.json'), 'notes');
  expect(await admin('activity export --state pulled.json')).toMatchObject({ code: 1, stdout: '' });
  expect(readFileSync(join(folder.path, 'pulled.json'), 'utf8')).toBe('notes');
});

test("sessions show on the device's page and in each format of the report, which still checks", async () => {
  await publish(server, policy('begun'));
  const device = await enrolled(server, { team: 'begun' }, 'laptop-3');
  await device.sync();
  await device.report();
  const sessions = [
    began('begun', 1, { count: 7 }),
    began(HOSTILE, 9),
    began('begun', 2),
    began('begun', 1, at(daysAgo(3))),
  ];
  await sendActivity(device, [], { sessions });
  expect((await admin('devices show laptop-3')).stdout).toMatch(
    /own process reported them:\n[^]*^8 +begun r1 +dev +claude-code +2\.1\.358/m,
  );

  const [from, to] = [daysAgo(1), daysAgo(0)];
  const selection = `--from ${from} --to ${to} --label team=begun`;
  const { root } = await server.client.call(serverRoutes.session, {});
  await admin(`evidence export ${selection} --out bundle.jsonl`);
  const shows = {
    txt: /own process reports them.*\n.*\nbegun r1 +7 +1 .*\na revision that this server did not make +2 +1 /,
    csv: /^sessions,.*,begun,1,.*7 client sessions began under this revision on 1 device/m,
    json: /"items":\[\{"policy":\{"name":"begun","revision":1,"digest":"\w+"\},"sessions":7,"devices":1,/,
    html: /own process reports them[^]*>begun r1<\/td>\s*<td[^>]*>7</,
  };
  for (const [extension, expected] of Object.entries(shows)) {
    const file = `report.${extension}`;
    await admin(`report ${selection} --out ${file}`);
    expect(readFileSync(join(folder.path, file), 'utf8')).toMatch(expected);
    const checked = await admin(`evidence verify bundle.jsonl --root-key ${root} --report ${file}`);
    expect(checked).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Not checked:.*client sessions/),
    });
  }

  await server.client.call(deviceRoutes.label, {
    params: { id: device.id },
    body: { set: { team: 'moved' }, remove: [] },
  });
  const weekOf = async (label: string) =>
    (await server.client.call(complianceRoutes.sessions, { query: { from: to, to, label } })).items;
  expect(await weekOf('team=begun')).toMatchObject([{ sessions: 8 }, { policy: null, sessions: 2 }]);
  expect(await weekOf('team=moved')).toEqual([]);
});
