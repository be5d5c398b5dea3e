// Activity's routes, on whichever database the server has. Each test has a label and hosts of its own.
import { groupBy, type ActivityCount } from '@lockstep/model';
import { activityRoutes as routes, deviceRoutes, type RequestOf } from '@lockstep/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import {
  at,
  began,
  blocked,
  daysAgo,
  sendActivity,
  sendBatch,
  signBatch,
  wouldBlock,
} from '../activity.fixture.js';
import { auditOf, outcome, times } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

type Query = RequestOf<typeof routes.list>['query'];

export function activityCases(server: () => TestServer) {
  const list = (query: Query) => server().client.call(routes.list, { query });
  const targets = async (query: Query) => (await list(query)).items.map(({ target }) => target);

  test('activity adds up by target, with its people, its trend and its filters', async () => {
    const [one, two] = [
      await enrolled(server(), { adds: 'a' }, 'one'),
      await enrolled(server(), { adds: 'b' }),
    ];
    const [old, yesterday, now] = [daysAgo(20), daysAgo(1), daysAgo(0)];
    await sendActivity(one, [
      blocked('api.adds.test:443', { count: 2, ...at(yesterday) }),
      blocked('api.adds.test:443', { count: 4, ...at(old) }),
      blocked('api.adds.test:443', { user: 'ann', extension: 'tracker', ...at(now) }),
      wouldBlock('docs.adds.test:443', { kind: 'fetch', count: 900, ...at(now) }),
    ]);
    await sendActivity(two, [blocked('api.adds.test:443', at(yesterday))]);

    const q = '.ADDS.test';
    const api = {
      kind: 'connect',
      target: 'api.adds.test:443',
      outcome: 'blocked',
      dismissed: false,
      lastAt: now,
    };
    expect(await list({ q, limit: 1 })).toMatchObject({
      items: [{ ...api, count: 4, devices: 2, users: 2, firstAt: yesterday }],
      next: '1',
    });
    expect((await list({ q, since: old, label: ['adds=a'], kind: 'connect' })).items).toEqual([
      { ...api, count: 7, devices: 1, users: 2, firstAt: old },
    ]);
    expect(await targets({ q, cursor: '1' })).toEqual(['docs.adds.test:443']);
    expect(await targets({ q, outcome: 'would-block' })).toEqual(['docs.adds.test:443']);
    expect(await targets({ q, onlyNew: 'true' })).toEqual(['docs.adds.test:443']);
    expect(await targets({ device: two.id })).toEqual(['api.adds.test:443']);
    expect(await targets({ q: '%.test' })).toEqual([]);

    const trend = [
      { day: daysAgo(2).slice(0, 10), blocked: 0, wouldBlock: 0 },
      { day: yesterday.slice(0, 10), blocked: 3, wouldBlock: 0 },
      { day: now.slice(0, 10), blocked: 1, wouldBlock: 900 },
    ];
    expect(await server().client.call(routes.trend, { query: { q, since: daysAgo(2) } })).toEqual(trend);
    expect(await server().client.call(routes.trend, { query: { device: two.id } })).toHaveLength(8);

    const query = { target: api.target, label: ['adds=a'] };
    const device = { id: one.id, hostname: 'one', owner: null };
    expect((await server().client.call(routes.people, { query })).items).toEqual(
      [
        { user: 'ann', extension: 'tracker', count: 1, ...at(now) },
        { user: 'dev', count: 2, ...at(yesterday) },
      ].map((each) => ({ ...each, kind: 'connect', outcome: 'blocked', device, policy: null })),
    );
  });

  test("the fleet's totals count each device and account once in any period, in whatever order days arrive", async () => {
    const devices = await times(3, () => enrolled(server(), { exact: 'yes' }));
    const entry = fc
      .tuple(
        fc.constantFrom('ann', 'bob', 'eve'),
        fc.nat(11),
        fc.nat(8),
        fc.nat(5),
        fc.constantFrom(undefined, 'mcp'),
      )
      .map(([user, host, days, count, extension]) =>
        blocked(`h${host}.exact.test:443`, { user, extension, count: count + 1, ...at(daysAgo(days)) }),
      );
    const sent: (ActivityCount & { device: string })[] = [];
    for (let round = 0; round < 4; round++) {
      await times(devices.length, (index) => {
        const counts = fc.sample(entry, { numRuns: 8, seed: round * 10 + index, unbiased: true });
        sent.push(...counts.map((each) => ({ ...each, device: devices[index]!.id })));
        return sendActivity(devices[index]!, counts);
      });
    }
    for (const days of [0, 1, 3, 6, 9]) {
      const since = daysAgo(days);
      const within = sent.filter(({ lastAt }) => lastAt >= since.slice(0, 10));
      const expected = [...groupBy(within, ({ target }) => target)].map(([target, rows]) => {
        const moments = rows.map(({ lastAt }) => lastAt).sort();
        return expect.objectContaining({
          target,
          count: rows.reduce((sum, { count }) => sum + count, 0),
          devices: new Set(rows.map(({ device }) => device)).size,
          users: new Set(rows.map(({ user }) => user)).size,
          firstAt: moments[0],
          lastAt: moments.at(-1),
        });
      });
      const { items } = await list({ since, q: '.exact.test' });
      expect(items).toHaveLength(expected.length);
      expect(items).toEqual(expect.arrayContaining(expected));
      expect((await list({ since, label: ['exact=yes'] })).items).toEqual(items);
      // A short page skips the subjects that cannot reach it.
      expect((await list({ since, q: '.exact.test', limit: 2, cursor: '1' })).items).toEqual(
        items.slice(1, 3),
      );
    }
  });

  test("a batch counts once, only under its own device's key, and not after a revocation", async () => {
    const [device, other] = [await enrolled(server()), await enrolled(server())];
    const counts = [blocked('once.test:443')];
    const [older, batch] = [await signBatch(device, { counts }), await signBatch(device, { counts })];
    expect((await times(2, () => sendBatch(device, batch))).sort()).toEqual(['replayed', 'stored']);
    expect(await sendBatch(device, older)).toBe('replayed');
    for (const bad of [batch, await signBatch(other, { counts, device: device.id }), 'a.b.\0', ''])
      expect(await sendBatch(other, bad)).toBe('refused');

    await server().client.call(deviceRoutes.revoke, { params: { id: device.id } });
    expect(await outcome(sendActivity(device, counts))).toBe('403 device-revoked');
    expect((await list({ q: 'once.test' })).items).toMatchObject([{ count: 1, devices: 1 }]);
  });

  test('an account that floods is cut short, and hides nobody on its device or on another', async () => {
    const [shared, other] = [
      await enrolled(server(), { flood: 'yes' }),
      await enrolled(server(), { flood: 'yes' }),
    ];
    const flood = (from: number) =>
      Array.from({ length: 300 }, (_, n) =>
        blocked(`h${from + n}.flood.test:443`, { user: 'eve', count: 1e6 }),
      );
    await sendActivity(shared, flood(0));
    expect((await list({ label: ['flood=yes'] })).cutShort).toEqual({ devices: 0, users: 0, count: 0 });
    await sendActivity(shared, flood(300), { omitted: [{ user: 'eve', count: 7, at: daysAgo(0) }] });
    await sendActivity(shared, [blocked('ann.flood.test:443', { user: 'ann' }), ...flood(0).slice(0, 1)]);
    await sendActivity(other, [blocked('bob.flood.test:443', { user: 'bob\0' })]);

    for (const query of [{ q: '.flood.test' }, { label: ['flood=yes'] }]) {
      const { items } = await list({ ...query, limit: 1000 });
      expect(items.slice(0, 2).map(({ target, cutShort }) => [target, cutShort])).toEqual([
        ['ann.flood.test:443', undefined],
        ['bob.flood.test:443', undefined],
      ]);
      expect(items.slice(2).map(({ count, cutShort }) => [count, cutShort])).toEqual(
        Array(500).fill([1e6, true]),
      );
    }
    expect((await list({ device: shared.id })).cutShort).toEqual({
      devices: 1,
      users: 1,
      count: 100_000_000,
    });
    expect((await list({ device: other.id })).cutShort).toEqual({ devices: 0, users: 0, count: 0 });
  });

  test('a dismissal is audited once, and can be undone', async () => {
    const target = 'dismissed.test:443';
    await sendActivity(await enrolled(server()), [blocked(target)]);
    const dismiss = (dismissed: boolean) =>
      server().client.call(routes.dismiss, { body: { target, dismissed } });
    const inTrend = async (dismissed?: string) => {
      const trend = await server().client.call(routes.trend, { query: { dismissed, outcome: 'blocked' } });
      return trend.reduce((sum, day) => sum + day.blocked + day.wouldBlock, 0);
    };
    await dismiss(true);
    await dismiss(true);
    const all = (await list({ outcome: 'blocked', limit: 5000 })).items.reduce(
      (sum, { count }) => sum + count,
      0,
    );
    expect([await inTrend(), await inTrend('false'), await inTrend('true')]).toEqual([all, all - 1, 1]);
    expect((await list({ q: target })).items).toMatchObject([{ dismissed: true }]);
    expect(await targets({ q: target, dismissed: 'false' })).toEqual([]);
    await dismiss(false);
    expect(await targets({ q: target, dismissed: 'true' })).toEqual([]);
    expect(await targets({ q: target, dismissed: 'false' })).toEqual([target]);
    expect(await auditOf(server(), target)).toMatchObject([
      { action: 'activity.dismissed', actor: 'admin' },
      { action: 'activity.restored', actor: 'admin' },
    ]);
  });

  test('client sessions add up by account, client and revision', async () => {
    const device = await enrolled(server());
    const [earlier, now] = [daysAgo(2), daysAgo(0)];
    await sendActivity(device, [], {
      sessions: [began('base', 1, at(earlier)), began('base', 2, at(earlier))],
    });
    const unversioned = began('base', 1, { version: null, ...at(daysAgo(1)) });
    await sendActivity(device, [], { sessions: [began('base', 2, { count: 3, ...at(now) }), unversioned] });
    expect((await server().client.call(routes.sessions, { query: { device: device.id } })).items).toEqual([
      began('base', 2, { count: 4, firstAt: earlier, lastAt: now }),
      unversioned,
      began('base', 1, at(earlier)),
    ]);
  });
}
