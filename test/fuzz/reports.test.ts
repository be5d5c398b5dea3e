import { planRoutes, policyRoutes } from '@lockstep/protocol';
import { mapLocks, policyRefSchema, type PolicyRef } from '@lockstep/model';
import { sha256Hex, verifyReport, type Report } from '@lockstep/trust';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { outcome, policy, publish } from '../server/admin.fixture.js';
import { enrolled, HELD, type TestDevice } from '../server/device.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { startServer, type TestServer } from '../support/server.js';
import { forged, FUZZ_TIMEOUT, isTime, payloadOf, resigned, seeded, TIMES_OF_DAY } from './damage.fixture.js';

const STARTED = new Date().toISOString();

let server: TestServer;
let monitored: PolicyRef;
let bystander: TestDevice;

async function newDevice() {
  const device = await enrolled(server, { team: 'fuzz' });
  await device.sync();
  return device;
}

beforeAll(async () => {
  server = await startServer({ databaseUrl: await migratedDatabase() });
  await publish(server, policy('fuzz'));
  const { policies } = await server.client.call(policyRoutes.publish, {
    body: { policies: [policy('fuzz', 'two.example.com')], monitor: true },
  });
  monitored = policyRefSchema.parse(policies[0]);
  bystander = await newDevice();
});
afterAll(() => server?.remove());

/** With every optional part. Text in capitals is free text. */
function fullReport(device: TestDevice) {
  const at = new Date().toISOString();
  const { digest } = device.trust.grant!.policy;
  const entry = { user: 'USER', file: 'FILE', scope: 'user', key: 'KEY', value: ['VALUE'] } as const;
  const incident = { kind: 'fault', code: 'CODE', message: 'MESSAGE', at } as const;
  const locks = { ...HELD, domains: { state: 'broken', basis: null, reason: 'REASON' } } as const;
  const clients = [{ path: 'PATH', version: 'VERSION', user: 'USER', stopped: false }];
  const proved = mapLocks(() => ({ result: 'proved', provedAt: at }));
  return device.sign({
    previous: 0,
    machine: { hostname: 'HOST', platform: 'linux', agentVersion: 'VERSION', serial: 'SERIAL' },
    marks: { serial: sha256Hex('serial') },
    refusal: incident,
    incidents: [incident],
    locks,
    runtimes: { codex: { locks, file: { path: 'PATH', state: 'changed' }, clients } },
    findings: [{ ...entry, effect: 'widens', lock: 'domains', message: 'MESSAGE', remedy: 'REMEDY' }],
    survey: {
      sandbox: { state: 'missing', reason: 'REASON', fix: 'FIX' },
      clients,
      shadowedBy: [{ file: 'FILE', user: 'USER' }],
      outside: [{ name: 'NAME', description: 'DESCRIPTION' }],
      wsl: [{ name: 'NAME', user: 'USER', state: 'unknown', reason: 'REASON' }],
      accounts: 1,
      projects: 1,
      omittedFindings: 1,
    },
    monitoring: {
      policy: monitored,
      stopped: [{ ...entry, reason: 'REASON' }],
      unjudged: 1,
    },
    proofs: [
      {
        runtime: 'srt',
        version: 'VERSION',
        digest,
        ranAt: at,
        result: 'failed',
        reason: 'REASON',
        locks: proved,
      },
    ],
    features: ['FEATURE'],
  } as unknown as Partial<Report>);
}

/** The reads that fail, of those that show what devices reported. */
async function failingReads({ id }: TestDevice, wholeFleet: boolean) {
  const paths = [`/v1/devices/${id}`, `/v1/devices/${id}/changes`, '/v1/monitors/fuzz'];
  if (wholeFleet) {
    const period = `from=${STARTED}&to=${new Date().toISOString()}`;
    const reports = [
      'summary?',
      'devices?',
      'evidence?',
      'bundle?',
      'report?format=html&',
      'report?format=csv&',
    ];
    paths.push(
      '/metrics',
      '/v1/devices',
      '/v1/findings',
      '/v1/extensions',
      '/v1/overview',
      '/v1/lineup',
      '/v1/pools',
    );
    paths.push(...reports.map((name) => `/v1/compliance/${name}${period}`));
  }
  const headers = { authorization: `Bearer ${server.token}` };
  const results = await Promise.all([
    ...paths.map(async (path) => {
      const response = await fetch(server.url + path, { headers });
      await response.arrayBuffer();
      return response.ok ? 'ok' : `${response.status} ${path}`;
    }),
    wholeFleet
      ? outcome(
          server.client.call(planRoutes.plan, { body: { policies: [policy('fuzz', 'x.example.com')] } }),
        )
      : 'ok',
  ]);
  return results.filter((result) => result !== 'ok');
}

const errorsLogged = () =>
  server.running
    .output()
    .match(/^.*"level":"error".*$/gm)
    ?.slice(-2)
    .join('\n');

async function sendBesideAnother(device: TestDevice, report: string) {
  const [result] = await Promise.all([
    device.send(report).then(
      ([each]) => each,
      (error) => error.code,
    ),
    bystander.report(),
  ]);
  expect(result, errorsLogged()).toMatch(/^(stored|refused|replayed|device-cloned)$/);
  return result;
}

type Change = (key: string, value: unknown) => unknown;
const texts =
  (text: string): Change =>
  (key, value) =>
    typeof value === 'string' && (/^[A-Z]+$/.test(value) || key === 'name') ? value + text : value;
const dates =
  (time: string): Change =>
  (_, value) =>
    isTime(value) ? time : value;
const numbers =
  (number: number): Change =>
  (key, value) =>
    typeof value === 'number' && !['format', 'counter'].includes(key) ? number : value;

test.each<[string, Change]>([
  ['a NUL in every text', texts('\0')],
  ['a lone surrogate in every text', texts('\ud800')],
  ...TIMES_OF_DAY.map((time): [string, Change] => [`every date at ${time.slice(0, 24)}`, dates(time)]),
  ['every number at its largest', numbers(Number.MAX_SAFE_INTEGER)],
])('a report with %s is stored, shown and followed by the next', async (_, change) => {
  const device = await newDevice();
  const good = await fullReport(device);
  const odd = resigned(good, JSON.stringify(payloadOf(good), change), device.key);
  expect(await sendBesideAnother(device, odd)).toBe('stored');
  expect(await failingReads(device, true), errorsLogged()).toEqual([]);
  await device.report();
});

test('a damaged report is read or refused', FUZZ_TIMEOUT, async () => {
  const good = await fullReport(bystander);
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(forged, async (forge) => {
    const read = await verifyReport(forge(good, bystander.key), {
      id: bystander.id,
      publicKey: bystander.key.publicKey,
    });
    outcomes.add(read.ok ? 'read' : read.code);
  });
  await fc.assert(property, seeded(400));
  expect([...outcomes]).toEqual(expect.arrayContaining(['read', 'malformed', 'bad-signature']));
});

test(
  "no damaged report fails on the server, spoils a read or holds up another device's",
  FUZZ_TIMEOUT,
  async () => {
    let device = await newDevice();
    let stored = 0;
    const property = fc.asyncProperty(forged, async (forge) => {
      const result = await sendBesideAnother(device, forge(await fullReport(device), device.key));
      const failing = result === 'stored' ? await failingReads(device, ++stored % 10 === 0) : [];
      expect(failing, errorsLogged()).toEqual([]);
      // After a huge counter or another machine's marks, nothing more of this device's would be stored.
      if (result === 'replayed' || result === 'device-cloned') device = await newDevice();
    });
    await fc.assert(property, seeded(60));
    expect(stored).toBeGreaterThanOrEqual(10);
    expect(errorsLogged()).toBeUndefined();
  },
);
