import { randomUUID } from 'node:crypto';
import { agentRoutes, deviceRoutes, enrollmentRoutes } from '@lockstep/protocol';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { actionsOn, auditOf, outcome, policy, publish, times } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

export function deviceCases(server: () => TestServer) {
  const label = (id: string, set: Record<string, string>, remove: string[] = []) =>
    server().client.call(deviceRoutes.label, { params: { id }, body: { set, remove } });

  test('devices are paged, and found by hostname or the start of an id', async () => {
    const list = (query: object) => server().client.call(deviceRoutes.list, { query });
    const ids = [];
    for (let n = 0; n < 4; n++) ids.push((await enrolled(server(), {}, 'Paged')).id);
    const first = await list({ name: 'paged', limit: 2 });
    const second = await list({ name: 'paged', limit: 2, cursor: first.next });
    expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(ids);
    expect(second.next).toBeNull();
    expect((await list({ name: ids[1]!.slice(0, 8) })).items).toMatchObject([{ id: ids[1] }]);
    expect((await list({ name: '%' })).items).toEqual([]);
    expect((await list({ cursor: '9'.repeat(15) })).items).toEqual([]);
  });

  test('labels are set and removed, concurrently too, up to their limit', async () => {
    const { id } = await enrolled(server(), { old: '1' });
    await times(3, (n) => label(id, { [`k${n}`]: 'v' }));
    const labels = { k0: 'v', k1: 'v', k2: 'v' };
    expect((await label(id, {}, ['old'])).labels).toEqual(labels);
    await label(id, labels);
    const events = await auditOf(server(), id);
    expect(events).toHaveLength(5);
    expect(events.at(-1)).toMatchObject({
      action: 'device.labelled',
      details: { before: { old: '1' }, after: labels },
    });
    const many = Object.fromEntries(Array.from({ length: 62 }, (_, n) => [`m${n}`, 'v']));
    expect(await outcome(label(id, many))).toBe('400 invalid-request');
    expect(await outcome(label(randomUUID(), {}))).toBe('404 not-found');
  });

  test('a revoked device is shut out of every route, and its locks become unknown', async () => {
    const { client } = server();
    await publish(server(), policy('revoking'));
    const device = await enrolled(server(), { team: 'revoking' });
    await device.sync();
    await device.report();
    const params = { id: device.id };
    expect((await client.call(deviceRoutes.show, { params })).verdict).toBe('compliant');
    const revoked = await client.call(deviceRoutes.revoke, { params });
    expect(revoked).toMatchObject({ verdict: 'unknown', locks: { sandbox: { state: 'unknown' } } });
    expect(await client.call(deviceRoutes.revoke, { params })).toEqual(revoked);

    const { token } = await client.call(enrollmentRoutes.create, { body: {} });
    const body = { proof: await device.proof(null) };
    const calls = [
      device.sync(),
      device.report(),
      device.enroll(token),
      client.call(agentRoutes.renewCredential, { body }),
    ];
    expect(await Promise.all(calls.map(outcome))).toEqual(Array(4).fill('403 device-revoked'));
    expect(await actionsOn(server(), device.id)).toEqual(['device.enrolled', 'device.revoked']);
  });
}
