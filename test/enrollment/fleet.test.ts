import {
  deviceRoutes,
  enrollmentRoutes,
  offlineRoutes,
  overviewRoutes,
  poolRoutes,
} from '@lockstep/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { actionsOn, outcome, policy, publish } from '../server/admin.fixture.js';
import { enrolled, TestDevice } from '../server/device.fixture.js';
import { decodePayload } from '../support/authority.js';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { sql } from '../support/postgres.js';
import { copyState, machine, useFleet } from './fleet.fixture.js';

const fleet = useFleet();
const clearClone = (id: string) => fleet.server.client.call(deviceRoutes.clearClone, { params: { id } });

test('a copy is flagged and not merged, keeps its policy, and the fix brings both machines back', async () => {
  await publish(fleet.server, policy('copied'));
  const invitation = await fleet.invitation('copied');
  const [original, copy] = [machine('original'), machine('copy', '2')];
  const { device } = await original.enroll(invitation);
  expect(await fleet.show(device)).toMatchObject({ verdict: 'compliant', clone: null });
  copyState(original, copy);

  await publish(fleet.server, policy('copied', 'two.example.com'));
  for (const each of [copy, original]) {
    expect((await each.agent(['sync', '--json'])).json.error.code).toBe('device-cloned');
    expect(each.read(MANAGED_FILE)).toContain('two.example.com');
  }
  const [status, shown] = await Promise.all([
    copy.agent(['status', '--json']),
    fleet.cli('devices', 'show', device),
  ]);
  expect(status.json).toMatchObject({
    verdict: 'unknown',
    doubts: [expect.stringContaining('another machine id')],
  });
  expect(shown.stdout).toMatch(/Hostname +original[^]*unknown[^]*\(cloned\)[^]*enroll --replace/);
  const query = { cloned: 'true', verdict: 'unknown' } as const;
  expect((await fleet.server.client.call(deviceRoutes.list, { query })).items).toMatchObject([
    { id: device },
  ]);

  copy.write('/etc/lockstep/enrollment.json', { server: invitation.url, token: invitation.token });
  const own = (await copy.agent(['enroll', '--replace', '--json'])).json;
  expect(await fleet.show(own.device)).toMatchObject({ hostname: 'copy', verdict: 'compliant' });
  expect(await clearClone(device)).toMatchObject({ verdict: 'unknown', clone: null });
  expect((await original.agent(['sync', '--json'])).json.verdict).toBe('compliant');
  expect(await fleet.show(device)).toMatchObject({ hostname: 'original', verdict: 'compliant' });
  expect(await actionsOn(fleet.server, device)).toEqual([
    'device.enrolled',
    'device.cloned',
    'device.clone-cleared',
  ]);
});

test('two machines that look alike are flagged, and one that is put back to a snapshot is not', async () => {
  const device = await enrolled(fleet.server, { team: 'copied' });
  await device.sync();
  const send = (counter: number, previous: number) => outcome(device.report({ counter, previous }));
  expect([await send(1, 0), await send(2, 1), await send(3, 2)]).toEqual(['ok', 'ok', 'ok']);
  // Back to the state after the first report, twice.
  expect([await send(4, 1), await send(5, 1), await send(6, 5)]).toEqual(['ok', 'ok', 'ok']);
  expect(await send(7, 3)).toBe('409 device-cloned');
  expect(await send(8, 6)).toBe('409 device-cloned');

  await clearClone(device.id);
  expect(await send(9, 4)).toBe('ok');
  expect((await fleet.show(device.id)).verdict).toBe('compliant');
});

test('ephemeral devices sync once, retire, and are counted in a pool and in no figure of the fleet', async () => {
  await publish(fleet.server, policy('ci'));
  const figures = async () => (await fleet.server.client.call(overviewRoutes.show, {})).verdicts;
  const before = await figures();
  const made = await fleet.cli(
    'enrollment',
    'create',
    '--ephemeral',
    '--uses',
    '9',
    '--label',
    'team=ci',
    '--json',
  );
  const { token, id: pool } = made.json;
  const [job, loose] = [machine('job-1'), machine('job-2')];
  loose.write('/etc/claude-code/managed-settings.d/zzz.json', { sandbox: { enabled: false } });
  loose.write('/etc/lockstep/enrollment.json', { server: fleet.server.url, token });
  const daemon = loose.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
  });
  const first = await job.enroll({ url: fleet.server.url, token });
  expect(first).toMatchObject({ verdict: 'compliant', retired: true });
  await daemon.prints(/"event":"retired"/);
  expect(await daemon.stop()).toMatchObject({ code: 0 });
  expect((await job.agent(['sync', '--json'])).json.verdict).toBe('compliant');

  expect(await figures()).toEqual(before);
  expect((await fleet.server.client.call(poolRoutes.list, { query: {} })).items).toMatchObject([
    { id: pool, devices: 2, verdicts: { compliant: 1, 'non-compliant': 1, unknown: 0 } },
  ]);
  const failing = await fleet.server.client.call(deviceRoutes.list, {
    query: { pool, verdict: 'non-compliant' },
  });
  expect(failing.items).toMatchObject([{ hostname: 'job-2', retiredAt: expect.any(String) }]);
  const [list, doctor, report, csv, html] = await Promise.all([
    fleet.cli('devices', 'list'),
    job.agent(['doctor', '--json']),
    ...['json', 'csv', 'html'].map((format) =>
      fleet.cli('report', '--format', format, '--from', '2020-01-01', '--label', 'team=ci'),
    ),
  ]);
  expect(doctor.json.ok, doctor.stdout).toBe(true);
  expect(csv.stdout).toMatch(/^pool,.*team=ci.*2 ephemeral devices.*1 compliant, 1 non-compliant/m);
  expect(html.stdout).toContain(`<td>${pool.slice(0, 8)}</td><td>team=ci</td><td>2</td><td>1</td><td>1</td>`);
  expect(list.stdout).toMatch(/team=ci +2 +1 +1 /);
  expect(list.stdout).not.toContain('job-1');
  expect(report.json).toMatchObject({ totals: { devices: 0 }, pools: { items: [{ devices: 2 }] } });
});

test('an ephemeral device that never reports is retired once its time is up, and counted as unknown', async () => {
  const body = { labels: { team: 'silent' }, uses: 2, ephemeral: true };
  const { token } = await fleet.server.client.call(enrollmentRoutes.create, { body });
  const join = async () => (await (await TestDevice.create(fleet.server)).enroll(token)).id;
  const [late, recent] = [await join(), await join()];
  const aged = "UPDATE devices SET enrolled_at = enrolled_at - interval '16 minutes' WHERE id = $1";
  await sql(fleet.databaseUrl, aged, [late]);
  // A server sweeps as it starts.
  await fleet.server.restart();
  await expect.poll(() => actionsOn(fleet.server, late), { timeout: 30_000 }).toContain('device.retired');
  expect((await fleet.show(late)).doubts[0]).toContain('lockstep devices pools');
  expect((await fleet.show(recent)).retiredAt).toBeNull();
  const { items } = await fleet.server.client.call(poolRoutes.list, { query: { label: ['team=silent'] } });
  expect(items).toMatchObject([{ devices: 2, verdicts: { compliant: 0, unknown: 2 } }]);
});

test('a revoked device does not enrol again from its settings, and doctor names the way back', async () => {
  await publish(fleet.server, policy('revoked'));
  const { url, token } = await fleet.invitation('revoked');
  const laptop = machine('revoked');
  laptop.write('/etc/lockstep/enrollment.json', { server: url, token });
  const { device } = (await laptop.agent(['enroll', '--json'])).json;
  await fleet.cli('devices', 'revoke', device);
  const daemon = laptop.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
  });
  await daemon.prints(/"event":"revoked"/);
  const { checks } = (await laptop.agent(['doctor', '--json'])).json;
  const fault = {
    message: expect.stringContaining('revoked'),
    fix: expect.stringContaining('enroll --replace'),
  };
  expect(checks.filter(({ name }) => ['identity', 'policy'].includes(name))).toMatchObject([fault, fault]);
  await daemon.stop();
  expect((await laptop.agent(['status', '--json'])).json.doubts).toEqual([fault.fix]);
  expect((await fleet.show(device)).doubts[0]).toMatch(/revoked at .*devices retire .*enroll --replace/);
  expect(daemon.output()).not.toContain('"event":"enrolled"');
  expect(JSON.parse(laptop.read(`${STATE_FOLDER}/public/device.json`)).device).toBe(device);
  expect(laptop.read(MANAGED_FILE)).toContain('sandbox');
});

test('a machine with no network enrols by file, and takes only what it would take from a poll', async () => {
  await publish(fleet.server, policy('island'));
  const { token } = await fleet.invitation('island');
  const island = machine('island');
  const [request, lease] = [island.path('/request.json'), island.path('/lease.json')];
  const exported = async (id: string, lifetimeSeconds?: number) =>
    (await fleet.server.client.call(offlineRoutes.export, { params: { id }, body: { lifetimeSeconds } }))
      .file;
  const take = async (file: unknown) => {
    island.write('/carried.json', file);
    const { json } = await island.agent(['import', island.path('/carried.json'), '--json']);
    return json.error?.code ?? `revision ${json.policy.revision}, ${json.verdict}`;
  };
  const neighbours = await exported((await enrolled(fleet.server, { team: 'island' })).id);

  await island.agent(['enroll', '--server', 'http://127.0.0.1:1', '--token', token, '--request', request]);
  const { device } = (await fleet.cli('devices', 'admit', request, '--out', lease, '--json')).json;
  const first = island.read('/lease.json');
  await publish(fleet.server, policy('island', 'two.example.com'));
  const second = await exported(device);
  await publish(fleet.server, policy('island', 'three.example.com'));
  const [third, brief] = [await exported(device), await exported(device, 1)];

  expect(await take(neighbours)).toBe('wrong-device');
  expect(await take(Buffer.from(`\ufeff${first}`, 'utf16le'))).toBe('revision 1, compliant');
  expect(await take(second)).toBe('revision 2, compliant');
  expect(await take(neighbours)).toBe('wrong-device');
  expect(await take(first)).toBe('older-lease');
  expect(await take({ ...third, offer: { ...third.offer, revision: second.offer.revision } })).toBe(
    'digest-mismatch',
  );
  const [header, , signature] = third.offer.lease.split('.');
  const forged = [header, brief.offer.lease.split('.')[1], signature].join('.');
  expect(await take({ ...third, offer: { ...third.offer, lease: forged } })).toBe('bad-signature');
  await expect.poll(() => Date.now() > Date.parse(decodePayload(brief.offer.lease).expiresAt)).toBe(true);
  expect(await take(brief)).toBe('expired-lease');
  expect(island.read(MANAGED_FILE)).toContain('two.example.com');

  const ledger = `${STATE_FOLDER}/private/ledger.json`;
  island.write(ledger, { ...JSON.parse(island.read(ledger)), revoked: true });
  expect(await take(third)).toBe('revision 3, unknown');
  expect(
    (await actionsOn(fleet.server, device)).filter((action) => action === 'device.exported'),
  ).toHaveLength(4);
});
