// What the built agent sends to the real server, counted on the socket.
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { deviceRoutes } from '@lockstep/protocol';
import { openReport, signerFor, signReport, States, statesNamedBy, withStates } from '@lockstep/trust';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startAuthority } from '../support/authority.js';
import { migratedDatabase } from '../support/databases.js';
import { scratchDevice, STATE_FOLDER } from '../support/device.js';
import { meteredDevice, projectFolder, type MeteredDevice } from '../support/metered-device.js';
import { sql } from '../support/postgres.js';
import { startServer, type TestServer } from '../support/server.js';
import { USER_FILE } from '../support/workstation.js';

const QUEUE = `${STATE_FOLDER}/private/reports`;
let databaseUrl: string;
let server: TestServer;
let device: MeteredDevice;

beforeAll(async () => {
  databaseUrl = await migratedDatabase();
  server = await startServer({ databaseUrl });
  device = await meteredDevice(server, 200);
});
afterAll(async () => {
  device.remove();
  await server.remove();
});

const storedReports = async (): Promise<string[]> =>
  (await sql(databaseUrl, 'SELECT signed FROM reports ORDER BY counter')).map(({ signed }) => signed);
const storedStates = async (): Promise<string[]> =>
  (await sql(databaseUrl, 'SELECT state FROM report_states ORDER BY hash')).map(({ state }) => state);
const queued = (machine: Pick<MeteredDevice, 'path'>) =>
  readdirSync(machine.path(QUEUE)).filter((name) => name.endsWith('.jws'));
const show = () => server.client.call(deviceRoutes.show, { params: { id: device.id } });

/** As after a restore from a backup that was made before the device's first report. */
const forgetReports = () =>
  sql(
    databaseUrl,
    `TRUNCATE reports, report_states, device_states, observations, device_proofs;
     UPDATE devices SET report_counter = NULL, reported_at = NULL`,
  );

test('with 200 projects an unchanged sync sends under 3 KB, and sessions and proofs add no state', async () => {
  const startSessions = (...indexes: number[]) =>
    device.write(
      '/home/dev/.local/state/lockstep/sessions.jsonl',
      indexes.map((each) => `${JSON.stringify({ at: new Date(), project: projectFolder(each) })}\n`).join(''),
    );
  startSessions(3, 150);
  await device.agent(['prove']);
  const [states, before] = [await storedStates(), await show()];
  expect(before.findings).toHaveLength(200);

  startSessions(150, 7, 3);
  await device.agent(['prove']);
  const sent = await device.sync();
  expect(sent).toContain('POST /v1/agent/reports');
  expect(sent.length).toBeLessThan(3000);
  expect(await storedStates()).toEqual(states);
  expect((await show()).proofs[0].ranAt > before.proofs[0].ranAt).toBe(true);
});

test('after a restore, a queue from offline and from the released agent arrives whole, with the states that it needs', async () => {
  const signer = await signerFor(JSON.parse(device.read(`${STATE_FOLDER}/private/identity.json`)).key);
  const sender = { id: device.id, publicKey: signer.publicKey };
  const read = async (signed: string, states: string[]) => {
    const opened = await openReport(signed, sender);
    const report = opened.ok ? withStates(opened.value, new States(states)) : opened;
    if (!report.ok) throw new Error(report.message);
    return report.value;
  };
  const last = await read((await storedReports()).at(-1)!, await storedStates());
  const whole = await signReport({ ...last, counter: last.counter + 1, previous: last.counter }, signer);
  writeFileSync(device.path(`${QUEUE}/${last.counter + 1}.jws`), whole);

  await server.stop();
  for (const settings of [{ sandbox: { excludedCommands: ['docker *'] } }, {}]) {
    device.write(USER_FILE, settings);
    await expect(device.sync()).rejects.toThrow('unreachable');
  }
  await forgetReports();
  await server.restart();
  await device.sync();

  const [reports, states] = [await storedReports(), await storedStates()];
  const opened = await Promise.all(reports.map((signed) => read(signed, states)));
  expect(opened.map(({ locks }) => locks.sandbox.state)).toEqual(['held', 'broken', 'held', 'held']);
  expect(reports[0]).toBe(whole);
  expect(states).toHaveLength(new Set(reports.flatMap(statesNamedBy)).size);
  expect(queued(device)).toEqual([]);
});

test('against a server that knows no states the agent keeps its reports, and says to upgrade the server', async () => {
  let isOlder = false;
  const authority = await startAuthority((listener) =>
    createServer((request, response) => {
      if (!isOlder || !request.url?.endsWith('/reports')) return listener(request, response);
      response.end(JSON.stringify({ results: [{ outcome: 'refused', message: 'malformed' }] }));
    }),
  );
  const machine = scratchDevice();
  onTestFinished(() => authority.stop().then(machine.remove));
  await authority.publish({});
  await machine.enroll(authority);
  isOlder = true;
  const { code, json } = await machine.agent(['sync', '--json']);
  expect([code, json.error.message]).toEqual([1, expect.stringContaining('upgrade the server')]);
  expect(queued(machine)).toHaveLength(1);
  isOlder = false;
  await machine.agent(['sync']);
  expect([queued(machine), authority.reports.length]).toEqual([[], 3]);
});
