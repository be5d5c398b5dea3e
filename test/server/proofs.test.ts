import { deviceRoutes, enrollmentRoutes, policyRoutes, rolloutRoutes } from '@lockstep/protocol';
import { mapLocks } from '@lockstep/model';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { migratedDatabase } from '../support/databases.js';
import { lockstep } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { workstation } from '../support/workstation.js';
import { actionsOn, policy, publish } from './admin.fixture.js';
import { enrolled, HELD, type TestDevice } from './device.fixture.js';

let server: TestServer;

beforeAll(async () => {
  server = await startServer({ databaseUrl: await migratedDatabase() });
});
afterAll(() => server?.remove());

const cli = (...args: string[]) => lockstep(args, { env: server.env });
const show = (id: string) => server.client.call(deviceRoutes.show, { params: { id } });
const eventually = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

function proofBy(device: TestDevice, result: 'proved' | 'failed') {
  const ranAt = new Date().toISOString();
  const locks = mapLocks((name) =>
    name === 'domains' && result === 'failed'
      ? { result, provedAt: null }
      : { result: 'proved' as const, provedAt: ranAt },
  );
  const reason = result === 'failed' ? 'A host answered.' : null;
  return {
    runtime: 'srt',
    version: '1',
    digest: device.trust.grant!.policy.digest,
    ranAt,
    result,
    reason,
    locks,
  };
}

test('a failed proof makes a device non-compliant in the list, its filter and the report, for its digest alone', async () => {
  await publish(server, policy('shown'));
  const device = await enrolled(server, { team: 'shown' });
  await device.sync();
  const listed = async (verdict) =>
    (await server.client.call(deviceRoutes.list, { query: { verdict, label: 'team=shown' } })).items.map(
      (each) => each.verdict,
    );
  const passed = proofBy(device, 'proved');
  await device.report({
    proofs: [passed],
    locks: { ...HELD, domains: { state: 'unknown', basis: null, reason: '' } },
  });
  expect(await listed('unknown')).toEqual(['unknown']);
  await device.report({ proofs: [passed] });
  expect(await listed('compliant')).toEqual(['compliant']);
  const earlier = new Date().toISOString();

  const failed = proofBy(device, 'failed');
  await vi.waitFor(() => expect(new Date().toISOString() > earlier).toBe(true));
  await device.report({ proofs: [failed] });
  expect([await listed('compliant'), await listed('non-compliant')]).toEqual([[], ['non-compliant']]);
  const [page, past, period, csv] = await Promise.all([
    cli('devices', 'show', device.id),
    cli('report', '--json', '--at', earlier),
    cli('report', '--json', '--from', earlier),
    cli('report', '--format', 'csv'),
  ]);
  expect(page.stdout).toMatch(/^sandbox +srt 20.*\ndomains +failed on srt/m);
  expect(past.json.devices).toMatchObject([{ verdict: 'compliant', proofs: [passed] }]);
  expect(period.json.devices).toMatchObject([
    { verdict: 'non-compliant', proofs: [failed], lapses: [{ lock: 'domains', state: 'proof-failed' }] },
  ]);
  expect(csv.stdout).toMatch(/^proof,.*,domains,failed on srt/m);

  await publish(server, policy('shown', 'two.example.com'));
  await device.sync();
  await device.report({ proofs: [failed] });
  expect(await show(device.id)).toMatchObject({ verdict: 'compliant', proofs: [] });
});

test('a failed proof halts a rollout', async () => {
  await publish(server, policy('staged'));
  const device = await enrolled(server, { team: 'staged' });
  await device.sync();
  await device.report();
  const body = {
    policies: [policy('staged', 'two.example.com')],
    rollout: { stages: [50, 100], soakSeconds: 600 },
  };
  const id = String((await server.client.call(policyRoutes.publish, { body })).rollout!.id);
  const rollout = () => server.client.call(rolloutRoutes.show, { params: { id } });
  await device.sync();
  await device.report({ proofs: [proofBy(device, 'proved')] });
  expect((await rollout()).state).toBe('running');
  await device.report({ proofs: [proofBy(device, 'failed')] });
  await eventually(async () => expect((await rollout()).state).toBe('halted'));
  expect(JSON.stringify(await rollout())).toContain('The proof failed on srt');
});

test("an administrator's request is answered once by sync, and at once by the daemon", async () => {
  await publish(server, policy('asked'));
  const device = workstation();
  const { token } = await server.client.call(enrollmentRoutes.create, {
    body: { labels: { team: 'asked' } },
  });
  const { device: id } = await device.enroll({ url: server.url, token });
  const ranAt = async () => (await show(id)).proofs[0]?.ranAt;
  expect(await ranAt()).toBeUndefined();

  expect((await cli('devices', 'prove', id)).code).toBe(0);
  await device.agent(['sync']);
  const first = await ranAt();
  expect((await show(id)).proofs[0]).toMatchObject({ runtime: 'srt', result: 'proved' });
  await device.agent(['sync']);
  expect(await ranAt()).toBe(first);

  const daemon = device.startAgent(['daemon']);
  onTestFinished(() => daemon.stop().then(() => device.remove()));
  await daemon.prints(/is installed/);
  await cli('devices', 'prove', id);
  await eventually(async () => expect(await ranAt()).not.toBe(first));
  expect(await actionsOn(server, id)).toContain('device.proof-requested');
});
