import {
  agentRoutes,
  deviceRoutes,
  enrollmentRoutes,
  serverRoutes,
  type RequestOf,
} from '@lockstep/protocol';
import { newEnrollmentToken, newSecret, rootOfToken } from '@lockstep/trust';
import { expect, test, vi } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { actionsOn, auditOf, outcome, times } from '../admin.fixture.js';
import { enrolled, TestDevice } from '../device.fixture.js';

export function enrollmentCases(server: () => TestServer) {
  const create = (body: RequestOf<typeof enrollmentRoutes.create>['body'] = {}) =>
    server().client.call(enrollmentRoutes.create, { body });
  const listed = async (id: string) =>
    (await server().client.call(enrollmentRoutes.list, {})).find((each) => each.id === id);
  const join = async (token: string) => (await TestDevice.create(server())).enroll(token);
  const renew = (proof: string) => server().client.call(agentRoutes.renewCredential, { body: { proof } });

  test('a token pins the root, gives its labels, and has one use by default', async () => {
    const { id, token } = await create({ labels: { site: 'north' } });
    expect(rootOfToken(token)).toBe((await server().client.call(serverRoutes.session, {})).root);
    const device = await join(token);
    expect(await server().client.call(deviceRoutes.show, { params: { id: device.id } })).toMatchObject({
      labels: { site: 'north' },
    });
    expect(await outcome(join(token))).toBe('403 token-used-up');
    expect(await listed(id)).toMatchObject({ used: 1, state: 'used-up' });
    expect(await actionsOn(server(), device.id)).toEqual(['device.enrolled']);
  });

  test('the use count holds under concurrent use', async () => {
    const { id, token } = await create({ uses: 5 });
    const outcomes = await times(30, () => outcome(join(token)));
    expect(outcomes.sort()).toEqual([...Array(25).fill('403 token-used-up'), ...Array(5).fill('ok')]);
    expect(await listed(id)).toMatchObject({ used: 5 });
  });

  test('enrolling is idempotent on the key, even at once, and another token brings no new labels', async () => {
    const [first, second] = [await create({ uses: 2 }), await create({ labels: { team: 'lax' } })];
    const device = await TestDevice.create(server());
    const ids = await times(6, async () => (await device.enroll(first.token)).id);
    ids.push((await device.enroll(second.token)).id);
    expect(new Set(ids).size).toBe(1);
    expect([await listed(first.id), await listed(second.id)]).toMatchObject([{ used: 1 }, { used: 0 }]);
    expect((await server().client.call(deviceRoutes.show, { params: { id: device.id } })).labels).toEqual({});
  });

  test('a revoked, an expired and an unknown token are each refused by name', async () => {
    const revoked = await create({ uses: 2 });
    const earlier = await join(revoked.token);
    await times(2, () => server().client.call(enrollmentRoutes.revoke, { params: { id: revoked.id } }));
    expect(await outcome(join(revoked.token))).toBe('403 token-revoked');
    expect(await outcome(earlier.sync())).toBe('ok');
    expect(await actionsOn(server(), revoked.id)).toEqual(['enrollment.created', 'enrollment.revoked']);

    const brief = await create({ lifetimeSeconds: 1 });
    await vi.waitFor(async () => expect((await listed(brief.id))?.state).toBe('expired'), 30_000);
    expect(await outcome(join(brief.token))).toBe('403 token-expired');
    expect(await outcome(join(newEnrollmentToken(rootOfToken(brief.token)!)))).toBe('401 invalid-token');
  });

  test('a proof counts only for the token or the purpose that it was made for', async () => {
    const [mine, other] = [await create(), await create()];
    const device = await TestDevice.create(server());
    const proof = await device.proof(mine.token);
    const enroll = (token: string) =>
      outcome(server().client.call(agentRoutes.enroll, { body: { token, proof } }));
    expect(await enroll(other.token)).toBe('400 invalid-proof');
    expect(await enroll(mine.token)).toBe('ok');
    expect(await outcome(renew(proof))).toBe('400 invalid-proof');
  });

  test('the key renews a credential, and a replayed proof brings no old one back', async () => {
    const device = await enrolled(server());
    const oldProof = await device.proof(null);
    const old = device.credential;
    const fresh = (device.credential = newSecret());
    expect(await outcome(device.sync())).toBe('401 unauthorized');
    const proof = await device.proof(null);
    expect([await renew(proof), await renew(proof)]).toEqual([{ device: device.id }, { device: device.id }]);
    expect(await outcome(renew(oldProof))).toBe('409 stale-proof');
    device.credential = old;
    expect(await outcome(device.sync())).toBe('401 unauthorized');
    device.credential = fresh;
    expect(await outcome(device.sync())).toBe('ok');
    expect(await actionsOn(server(), device.id)).toEqual(['device.enrolled', 'device.credential-renewed']);

    const stranger = await TestDevice.create(server());
    expect(await outcome(renew(await stranger.proof(null)))).toBe('401 unknown-device');
    stranger.credential = fresh;
    expect(await outcome(stranger.enroll((await create()).token))).toBe('400 invalid-proof');
  });

  test('no token or credential reaches the log, a listing or the audit trail', async () => {
    const { token } = await create();
    const device = await join(token);
    await device.sync();
    await fetch(`${server().url}/${token}?token=${server().token}`);
    const listing = await server().client.call(enrollmentRoutes.list, {});
    const seen = JSON.stringify([listing, await auditOf(server())]) + server().running.output();
    expect(seen).toContain(device.id);
    for (const secret of [token.slice(-43), device.credential, server().token])
      expect(seen).not.toContain(secret);
  });
}
