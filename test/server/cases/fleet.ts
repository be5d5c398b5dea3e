import { deviceRoutes, findingRoutes, planRoutes, policyRoutes } from '@lockstep/protocol';
import { LOCK_STATES, VERDICTS } from '@lockstep/model';
import type { Report } from '@lockstep/trust';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { outcome, policy, publish } from '../admin.fixture.js';
import { enrolled, HELD, type TestDevice } from '../device.fixture.js';
import { changesOf, domainChangesOf, domains } from '../history.fixture.js';
import { reportScan } from '../scan.fixture.js';

export function fleetCases(server: () => TestServer) {
  const start = Date.now();
  const hoursAgo = (hours: number) => new Date(start - hours * 3_600_000).toISOString();
  const revoke = ({ id }: TestDevice) => server().client.call(deviceRoutes.revoke, { params: { id } });
  const list = async (query: object) => (await server().client.call(deviceRoutes.list, { query })).items;

  test('history has each change of a lock, and a revocation ends it', async () => {
    const device = await enrolled(server());
    expect(await changesOf(server(), device)).toEqual([]);
    for (const locks of [HELD, HELD, domains('held', 'observed'), domains('broken')])
      await device.report({ locks });
    const { reportedAt, revokedAt } = await revoke(device);
    expect(await domainChangesOf(server(), device)).toEqual([
      [expect.any(String), 'enforced', 'report'],
      [expect.any(String), 'observed', 'report'],
      [reportedAt, 'broken', 'report'],
      [revokedAt, 'unknown', 'revocation'],
    ]);
    const all = await changesOf(server(), device);
    expect(await changesOf(server(), device, 3)).toEqual(all);
    const shown = await server().client.call(deviceRoutes.show, { params: { id: device.id } });
    expect(shown.changes).toEqual(all.toReversed());
  });

  test('each filter finds exactly the devices that are shown so', async () => {
    await publish(server(), policy('filtered'), policy('deleted'));
    const add = async (team: string, report?: (device: TestDevice) => Partial<Report>) => {
      const device = await enrolled(server(), { team, site: 'a=b' });
      await device.sync();
      if (report) await device.report(report(device));
      return device;
    };
    const good = await add('filtered', () => ({}));
    for (const state of ['broken', 'exempt', 'off', 'unknown'])
      await add('filtered', () => ({ locks: domains(state) }));
    await add('filtered');
    await add('filtered', () => ({ madeAt: hoursAgo(-2) }));
    await add('filtered', () => ({ lease: null }));
    await add('filtered', ({ trust }) => ({ lease: { ...trust.lease!, expiresAt: hoursAgo(1) } }));
    await revoke(await add('filtered', () => ({})));
    const orphan = await add('deleted', () => ({}));
    await server().client.call(policyRoutes.delete, { params: { name: 'deleted' } });

    const label = 'site=a=b';
    const all = await list({ label });
    expect(all).toHaveLength(11);
    for (const verdict of VERDICTS)
      expect(await list({ label, verdict })).toEqual(all.filter((each) => each.verdict === verdict));
    for (const state of LOCK_STATES)
      expect(await list({ label, lock: `domains=${state}` })).toEqual(
        all.filter(({ worstLocks }) => worstLocks.domains.state === state),
      );
    expect(await list({ label, verdict: 'compliant', lock: 'domains=held' })).toMatchObject([
      { id: good.id },
    ]);
    expect(await list({ label, lock: 'domains=held:enforced' })).toEqual(
      await list({ label, lock: 'domains=held' }),
    );
    expect(await list({ label, lock: 'domains=held:observed' })).toEqual([]);
    expect(await list({ label, lock: 'domains' })).toHaveLength(6);
    expect(await list({ label, verdict: ['exempt', 'non-compliant'] })).toHaveLength(2);
    expect(await list({ label, policy: 'deleted' })).toMatchObject([{ id: orphan.id, verdict: 'unknown' }]);
    expect(await list({ label: [label, 'team=deleted'] })).toMatchObject([{ id: orphan.id }]);
    expect(await outcome(list({ lock: 'domain' }))).toBe('400 invalid-request');
  });

  test('a search is literal, and each order pages through ties to the total', async () => {
    const label = 'team=sorted';
    const page = (query: object) => server().client.call(deviceRoutes.list, { query: { label, ...query } });
    const devices: TestDevice[] = [];
    for (const hostname of ['b_1', 'Z%\\', 'bx1', 'B_1', '\u0001'.repeat(255)])
      devices.push(await enrolled(server(), { team: 'sorted' }, hostname));
    await devices[2]!.report();
    // Two that were heard at the same time, so that a page can end within a tie.
    const madeAt = new Date().toISOString();
    for (const index of [0, 3]) await devices[index]!.report({ madeAt });
    const body = { owner: 'Ann@example.com', serial: 'SN-77' };
    await server().client.call(deviceRoutes.set, { params: { id: devices[2]!.id }, body });
    const numbers = (items: { id: string }[]) =>
      items.map((each) => devices.findIndex(({ id }) => id === each.id));

    const searches = {
      _1: [0, 3],
      '%': [1],
      '\\': [1],
      ' ann@ ': [2],
      'sn-7': [2],
      "'": [],
      [devices[4]!.id.slice(0, 8)]: [4],
    };
    for (const [q, found] of Object.entries(searches))
      expect(numbers((await page({ q })).items), q).toEqual(found);

    const orders = { enrolled: [0, 1, 2, 3, 4], hostname: [4, 0, 3, 2, 1], reported: [1, 4, 2, 0, 3] };
    for (const [name, order] of Object.entries(orders)) {
      for (const [sort, expected] of [
        [name, order],
        [`-${name}`, order.toReversed()],
      ] as const) {
        const seen: number[] = [];
        let cursor: string | undefined;
        do {
          const { items, next, total } = await page({ sort, cursor, limit: 1, total: 'true' });
          expect(total).toBe(5);
          seen.push(...numbers(items));
          cursor = next ?? undefined;
        } while (cursor);
        expect(seen, sort).toEqual(expected);
      }
    }
    expect(await page({ cursor: '999999', total: 'true' })).toEqual({ items: [], next: null, total: 5 });
    const { next } = await page({ sort: 'hostname', limit: 1 });
    for (const sort of ['enrolled', 'reported', '-hostname'])
      expect(await outcome(page({ sort, cursor: next }))).toBe('400 invalid-request');
  });

  test('findings count devices and people, follow the newest report, and leave out revoked devices', async () => {
    const sandbox = {
      enabled: true,
      network: { allowManagedDomainsOnly: true, allowedDomains: ['a.example'] },
    };
    const text = JSON.stringify({
      name: 'found',
      match: { team: 'found' },
      hardening: 'none',
      settings: { sandbox },
    });
    await publish(server(), { file: 'found.json', text });
    const docker = { sandbox: { excludedCommands: ['docker *'] } };
    const host = { sandbox: { network: { allowedDomains: ['b.example'] } } };
    const devices = [];
    for (const name of ['ann', 'ann', 'bob', 'cy']) {
      devices.push(await enrolled(server(), { team: 'found' }));
      await reportScan(devices.at(-1)!, { user: docker, ...(name === 'bob' && { project: host }) }, {}, name);
    }
    await revoke(devices[3]!);
    const page = (query: object) =>
      server().client.call(findingRoutes.commonest, { query: { label: 'team=found', ...query } });
    const { items } = await page({});
    expect(items).toMatchObject([
      {
        key: 'sandbox.excludedCommands',
        value: 'docker *',
        effect: 'widens',
        locks: ['sandbox'],
        devices: 3,
        people: 2,
      },
      { value: 'b.example', effect: 'blocked', locks: ['domains'], devices: 1, people: 1 },
    ]);
    for (const each of items) {
      expect(await list({ label: 'team=found', finding: each.id })).toHaveLength(each.devices);
      expect((await page({ id: each.id })).items).toEqual([each]);
    }
    expect((await page({ effect: 'blocked' })).items).toEqual([items[1]]);
    expect((await page({ lock: 'sandbox', policy: 'found' })).items).toEqual([items[0]]);
    expect((await page({ policy: 'other' })).items).toEqual([]);
    expect(await page({ limit: 1, cursor: (await page({ limit: 1 })).next })).toEqual({
      items: [items[1]],
      next: null,
    });
    const policies = [{ file: 'found.json', text: text.replace('"none"', '"standard"') }];
    const { impact } = await server().client.call(planRoutes.plan, { body: { policies } });
    expect(impact.overrides).toMatchObject({ total: 1, devices: 3, people: 2 });
    await reportScan(devices[2]!);
    expect((await page({})).items).toMatchObject([{ devices: 2, people: 1 }]);
  });
}
