import { deviceRoutes, policyRoutes } from '@lockstep/protocol';
import { considerOffer, LEASE_LIFETIME_MS, LEASE_RENEWAL_MS, verifyLease } from '@lockstep/trust';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { outcome, policy, publish, times } from '../admin.fixture.js';
import { enrolled, type TestDevice } from '../device.fixture.js';

/** Polls on every server while revisions are published, and checks that sequences and revisions rise together. */
export async function expectOrderedLeases(device: TestDevice, name: string, servers: TestServer[]) {
  await publish(servers[0]!, policy(name));
  const leases: { sequence: number; revision: number }[] = [];
  let publishing = true;
  const polling = times(4, async (n) => {
    while (publishing) {
      device.server = servers[n % servers.length]!;
      const offer = await device.ask();
      const lease = await verifyLease(offer!.lease, device.trust.keys.keySet, device.id);
      if (!lease.ok) throw new Error(lease.message);
      leases.push({ sequence: lease.value.sequence, revision: lease.value.policy!.revision });
    }
  });
  for (let n = 0; n < 12; n++) await publish(servers[n % servers.length]!, policy(name, `d${n}.example.com`));
  publishing = false;
  await polling;
  expect(new Set(leases.map(({ revision }) => revision)).size).toBeGreaterThan(3);
  expect(
    leases.filter((a) => leases.some((b) => a.revision < b.revision && a.sequence >= b.sequence)),
  ).toEqual([]);
}

export function leaseCases(server: () => TestServer) {
  async function synced(name: string) {
    await publish(server(), policy(name));
    const device = await enrolled(server(), { team: name });
    await device.sync();
    return device;
  }

  test('a new device gets a seven-day lease with its revision, and then nothing', async () => {
    const [published] = await publish(server(), policy('leased'));
    const device = await enrolled(server(), { team: 'leased' });
    const before = Date.now();
    const lease = (await device.sync())!;
    expect(lease.policy).toEqual({ name: 'leased', revision: 1, digest: published!.digest });
    expect(lease.sequence).toBeGreaterThan(before);
    expect(Date.parse(lease.expiresAt) - Date.parse(lease.issuedAt)).toBe(LEASE_LIFETIME_MS);
    expect(await device.sync()).toBeNull();
    expect(await device.sync(1)).toBeNull();
  });

  test('a day-old lease or an older key set gets an offer without the revision; a lost revision is sent', async () => {
    const device = await synced('aged');
    const aged = (ms: number) => ({
      lease: { ...device.trust.lease!, issuedAt: new Date(Date.now() - ms).toISOString() },
    });
    expect(await device.ask(aged(LEASE_RENEWAL_MS - 600_000))).toBeNull();
    expect(Object.keys((await device.ask(aged(LEASE_RENEWAL_MS + 1000)))!)).toEqual(['keys', 'lease']);
    expect(Object.keys((await device.ask({ keySet: 1 }))!)).toEqual(['keys', 'lease']);
    expect(await device.ask({ policy: null })).toHaveProperty('revision');
  });

  test('a sequence exceeds the one held, however far ahead that is', async () => {
    const device = await synced('ahead');
    await publish(server(), policy('ahead', 'two.example.com'));
    const holding = (sequence: number) => device.ask({ lease: { ...device.trust.lease!, sequence } });
    const { trust } = await considerOffer(device.trust, (await holding(2 ** 50))!, device.id, new Date());
    expect(trust.lease).toMatchObject({ sequence: 2 ** 50 + 1, policy: { revision: 2 } });
    expect(await outcome(holding(Number.MAX_SAFE_INTEGER))).toBe('400 invalid-request');
  });

  test('an older policy never has a newer sequence', async () => {
    await expectOrderedLeases(await enrolled(server(), { team: 'ordered' }), 'ordered', [server()]);
  });

  test('a publish, a rollback, a relabel, a deletion and a revocation each wake a parked poll', async () => {
    const { client } = server();
    const device = await synced('woken');
    await publish(server(), policy('moved'));
    const after = async (change: () => Promise<unknown>) => {
      const { answer } = await device.park();
      await change();
      return (await answer)!.policy;
    };
    const params = { id: device.id };
    expect(await after(() => publish(server(), policy('woken', 'two.example.com')))).toMatchObject({
      revision: 2,
    });
    const rollback = () =>
      client.call(policyRoutes.rollback, { params: { name: 'woken' }, body: { revision: 1 } });
    expect(await after(rollback)).toMatchObject({ revision: 3 });
    const relabel = () => client.call(deviceRoutes.label, { params, body: { set: { team: 'moved' } } });
    expect(await after(relabel)).toMatchObject({ name: 'moved' });
    expect(await after(() => client.call(policyRoutes.delete, { params: { name: 'moved' } }))).toBeNull();
    expect(device.trust.grant?.policy.name).toBe('moved');
    expect(await outcome(after(() => client.call(deviceRoutes.revoke, { params })))).toBe(
      '403 device-revoked',
    );
  });

  test("another policy's publish leaves a poll parked; one of higher priority takes the device", async () => {
    const device = await synced('outranked');
    const { answer } = await device.park();
    await publish(server(), policy('unrelated'));
    await publish(
      server(),
      policy('outranking', 'a.example.com', { match: { team: 'outranked' }, priority: 5 }),
    );
    expect((await answer)?.policy?.name).toBe('outranking');
  });

  test('a device with a revision that the server never made waits for a publish of its policy', async () => {
    const device = await synced('unknown');
    const held = { name: 'unknown', revision: 2 ** 40, digest: 'f'.repeat(64) };
    const ask = () => device.ask({ policy: held, lease: { ...device.trust.lease!, policy: held } });
    expect(await ask()).toBeNull();
    await publish(server(), policy('elsewhere'));
    expect(await ask()).toBeNull();
    await publish(server(), policy('unknown'));
    expect(await ask()).toHaveProperty('revision');
  });
}
