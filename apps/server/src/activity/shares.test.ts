import { expect, test } from 'vitest';
import type { ShareRow } from './activity.entity.js';
import { admit, LAST_TURN, MAX_ACCOUNTS, MAX_COUNT, MAX_OMITTED, SHARES } from './shares.js';

const entry = (account: string, more: object = {}) => ({
  deviceId: 'device',
  day: 1,
  account,
  count: 1,
  stored: 0,
  firstAt: new Date(0),
  lastAt: new Date(0),
  ...more,
});
const asks = (account: string, hosts: number, more: object = {}) =>
  Array.from({ length: hosts }, (_, n) => ({
    ...entry(account, more),
    ...({ kind: 'connect', target: `h${n}:443`, outcome: 'blocked', extension: '' } as const),
  }));
const admitted = (targets: ReturnType<typeof asks>, used: ShareRow[] = []) =>
  admit({ targets, sessions: [], omitted: [] }, used);
const accounts = (amount: number) => Array.from({ length: amount }, (_, n) => `user${n}`);

test('an account that is full still adds to its rows, and has a new share on the next day', () => {
  const { shares, exceeded } = admitted(asks('eve', SHARES.targets.account));
  expect(exceeded).toEqual([]);
  const more = [
    ...asks('eve', 1, { stored: 1 }),
    ...asks('eve', 1, { count: 5 }),
    ...asks('eve', 1, { day: 2 }),
  ];
  expect(admitted(more, shares)).toMatchObject({
    targets: [
      { day: 1, stored: 1, count: 1, cutShort: true },
      { day: 2, count: 1, cutShort: false },
    ],
    exceeded: [{ day: 1, omitted: 5 }],
  });
});

test('accounts that fill a device leave another its assured rows', () => {
  const { shares } = admitted(accounts(5).flatMap((account) => asks(account, SHARES.targets.account)));
  expect(admitted(asks('ann', SHARES.targets.assured + 1), shares)).toMatchObject({
    targets: { length: SHARES.targets.assured },
    exceeded: [{ account: 'ann', omitted: 1 }],
  });
});

test('a device that invents accounts has a bounded day, in which nothing is lost uncounted', () => {
  const { targets, shares } = admitted(accounts(220).flatMap((account) => asks(account, 25)));
  expect(targets.length).toBeLessThanOrEqual(SHARES.targets.device + MAX_ACCOUNTS * SHARES.targets.assured);
  expect(shares).toHaveLength(MAX_ACCOUNTS + 1);
  expect(targets.length + shares.reduce((sum, { omitted }) => sum + omitted, 0)).toBe(220 * 25);
  expect(new Set(targets.filter(({ turn }) => turn < LAST_TURN).map(({ account }) => account)).size).toBe(10);
});

test("one account's many hosts take later turns, and never another account's first", () => {
  const turns = admitted([...asks('eve', 400), ...asks('ann', 1)]).targets.map(({ turn }) => turn);
  expect([turns[4], turns[5], turns[399], turns[400]]).toEqual([0, 1, 79, 0]);
});

test('counts stop at their limits', () => {
  const used = [
    { deviceId: 'device', day: 1, account: 'eve', targets: 1, sessions: 0, omitted: MAX_OMITTED - 1 },
  ];
  expect(admitted(asks('eve', 1, { stored: MAX_COUNT - 2, count: MAX_COUNT }), used)).toMatchObject({
    targets: [{ count: 2 }],
    shares: [{ omitted: MAX_OMITTED }],
    exceeded: [],
  });
});

test('sessions have a share of their own', () => {
  const sessions = Array.from({ length: SHARES.sessions.account + 1 }, (_, revision) => ({
    ...entry('eve'),
    client: 'codex',
    version: '',
    policy: 'base',
    revision,
  }));
  expect(admit({ targets: asks('eve', 1), sessions, omitted: [] }, [])).toMatchObject({
    targets: { length: 1 },
    sessions: { length: SHARES.sessions.account },
    exceeded: [{ omitted: 1 }],
  });
});
