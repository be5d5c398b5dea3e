// From recorded hosts to a policy: `policy suggest`, and the replay in `policy plan` and `policy monitor`.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  activityRoutes,
  deviceRoutes,
  exceptionRoutes,
  planRoutes,
  suggestionRoutes,
  type ReplayedHosts,
} from '@lockstep/protocol';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { at, blocked, daysAgo, sendActivity, wouldBlock } from '../server/activity.fixture.js';
import { outcome, publish } from '../server/admin.fixture.js';
import { enrolled, HELD } from '../server/device.fixture.js';
import { migratedDatabase } from '../support/databases.js';
import { lockstep, scratch } from '../support/programs.js';
import { startServer } from '../support/server.js';

const server = await startServer({ databaseUrl: await migratedDatabase() });
const folder = scratch();
afterAll(async () => {
  await server.remove();
  folder.remove();
});

const admin = (line: string) => lockstep(line.split(' '), { env: server.env, cwd: folder.path });
const targets = ({ commonest }: ReplayedHosts) =>
  commonest.map(({ target, people }) => `${target} ${people}`);

function policy(name: string, header: object = {}, network: object = {}) {
  const settings = { sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, ...network } } };
  return { file: `${name}.json`, text: JSON.stringify({ name, match: { team: name }, ...header, settings }) };
}

async function replay(...policies: ReturnType<typeof policy>[]) {
  return (await server.client.call(planRoutes.plan, { body: { policies } })).impact.traffic;
}

async function device(team: string, hostname: string) {
  const made = await enrolled(server, { team }, hostname);
  await made.sync();
  await made.report();
  return made;
}

test('a pilot of one developer learns two hosts, takes the suggestion, and enforces', async () => {
  await admin('policy init --git-host git.corp.test --mirror none --ci none --learn');
  const edit = (name: string, from: string, to: string) => {
    const file = join(folder.path, 'policies', `${name}.yaml`);
    writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
    return readFileSync(file, 'utf8');
  };
  const laptop = await enrolled(server, { team: 'engineering' }, 'laptop');
  const blind = /No traffic was seen from 1 device[^]*learn: true/;
  expect((await admin('policy plan policies --strict')).stdout).toMatch(blind);
  await admin('policy publish policies --monitor');
  expect((await admin('policy monitor engineering')).stdout).toMatch(blind);

  await admin('policy publish policies');
  await laptop.sync();
  await laptop.report({ locks: { ...HELD, domains: { state: 'off', basis: null, reason: 'It learns.' } } });
  const [list, moment, period] = await Promise.all(
    ['devices list', 'report', `report --from ${new Date(Date.now() - 3_600_000).toISOString()}`].map(admin),
  );
  expect(list!.stdout).toMatch(/compliant +engineering r2 \(domain lock off\)/);
  expect(moment!.stdout).toContain('1 device, 1 compliant. The domain lock was off on 1 device');
  expect(period!.stdout).toMatch(/with a lapse\. The domain lock was off for \S+% of the time/);
  await sendActivity(laptop, [
    wouldBlock('api.vendor.test:443'),
    wouldBlock('docs.vendor.test:443', { kind: 'fetch' }),
    wouldBlock('pastebin.com:443'),
    wouldBlock('tracker.test:443', { extension: 'tra\u001b[2Jcker' }),
  ]);
  expect((await admin('activity dismiss pastebin.com:80')).stderr).toContain(
    'reported only as pastebin.com:443',
  );
  expect((await admin('activity dismiss pastebin.com --undo')).stderr).toBe('');
  const { json } = await admin('policy suggest engineering --json');
  expect(parse(json.yaml)).toEqual({
    settings: { sandbox: { network: { allowedDomains: ['api.vendor.test'] } } },
    extensions: { webFetch: ['docs.vendor.test'] },
  });
  expect(json.yaml).toMatch(/"api.vendor.test" # 1 person on 1 device\. Only one person asked/);
  expect(json.yaml).toMatch(/# - "pastebin.com" .*RISKY[^]*mcpServers[^]*#.*cker": "tracker.test"/);

  edit('baseline', 'learn: true', '');
  const before = edit('engineering', '', '');
  await admin('policy suggest engineering --write policies');
  const after = edit('engineering', '', '').split('\n');
  expect(before.split('\n').filter((line) => !after.includes(line))).toEqual([]);
  const { stdout } = await admin('policy plan policies --strict');
  expect(stdout).toMatch(
    /would have blocked 2 hosts, for 1 person on 1 device:\n +pastebin.com:443 .*dev@laptop/,
  );
  expect(stdout).toMatch(/newly allow 2 hosts.*\n +api.vendor.test:443 .*\n +docs.vendor.test:443 +WebFetch/);
  expect(stdout).toContain('1 of 1 device learned, for less than an hour.');
  expect(stdout).not.toContain('\u001b');
});

test('a plan replays 30 days of the devices that a draft reaches, and says what it cannot know', async () => {
  const lists = { allowedDomains: ['listed.test'] };
  const web = policy('web', { learn: true }, lists);
  await publish(server, web, policy('kid', { extends: 'web' }), policy('ops'));
  const [one, two, kid, ops] = await Promise.all([
    device('web', 'one'),
    device('web', 'two'),
    device('kid', 'kid'),
    device('ops', 'ops'),
  ]);
  await sendActivity(one, [
    wouldBlock('shared.test:443', at(daysAgo(29))),
    wouldBlock('shared.test:443'),
    wouldBlock('stale.test:443', at(daysAgo(32))),
    wouldBlock('wanted.test:443'),
    blocked('localhost:5432'),
  ]);
  await sendActivity(
    two,
    [wouldBlock('shared.test:443', { user: 'bo' }), wouldBlock('a.test:443', { user: 'flood' })],
    {
      omitted: [{ user: 'flood', count: 900, at: daysAgo(0) }],
    },
  );
  await sendActivity(kid, [wouldBlock('kid.test:443', { user: 'cy' })]);
  await sendActivity(ops, [blocked('wanted.test:443', { user: 'di' }), blocked('ops.test:443')]);

  const wanted = { allowedDomains: ['wanted.test'] };
  const traffic = await replay(policy('web', {}, wanted));
  expect(targets(traffic.blocked)).toEqual(['shared.test:443 2', 'kid.test:443 1', 'a.test:443 1']);
  expect([targets(traffic.allowed), targets(traffic.stillBlocked)]).toEqual([
    ['wanted.test:443 1'],
    ['localhost:5432 1'],
  ]);
  expect(traffic).toMatchObject({
    coverage: { devices: 3, recorded: 3, learned: { devices: 3 }, cutShort: { users: 1, devices: 1 } },
    unjudged: { entries: ['listed.test'] },
  });

  const wider = await replay(policy('all', { match: { team: 'ops' }, priority: 50 }, wanted));
  expect([targets(wider.allowed), targets(wider.stillBlocked)]).toEqual([
    ['wanted.test:443 1'],
    ['ops.test:443 1'],
  ]);
  expect(wider.coverage).toMatchObject({ devices: 1, learned: { devices: 0 } });
  const learning = await replay(policy('web', { learn: true }, { ...lists, deniedDomains: ['kid.test'] }));
  expect([targets(learning.blocked), learning.learning.total]).toEqual([['kid.test:443 1'], 3]);

  const suggested = async () => {
    const { entries } = await server.client.call(suggestionRoutes.list, {
      params: { name: 'web' },
      query: {},
    });
    return entries.map(({ value, risks }) => [value, ...risks.map(({ code }) => code)].join(' '));
  };
  expect(await suggested()).toEqual(['shared.test', '5432', 'wanted.test', 'a.test cut-short']);
  await server.client.call(activityRoutes.dismiss, { body: { target: 'shared.test:443', dismissed: true } });
  expect(await suggested()).not.toContain('shared.test');

  const entry = (target: string, name = 'web') =>
    server.client.call(suggestionRoutes.entry, { params: { name }, query: { target, kind: 'connect' } });
  expect(await entry('new.test:443')).toMatchObject({ state: 'missing', value: 'new.test' });
  expect((await entry('listed.test:443')).state).toBe('allowed');
  expect(await Promise.all([entry('a.test:99999'), entry('a.test:1', 'nobody')].map(outcome))).toEqual([
    '400 invalid-request',
    '404 not-found',
  ]);
});

test("a live exception is considered, a retired device's hosts count, and a revoked one's do not", async () => {
  await publish(server, policy('ci'));
  const [kept, retired, revoked] = await Promise.all([
    device('ci', 'kept'),
    device('ci', 'retired'),
    device('ci', 'revoked'),
  ]);
  await sendActivity(kept, [blocked('asked.test:443')]);
  await sendActivity(retired, [blocked('asked.test:443', { user: 'runner' })]);
  await sendActivity(revoked, [blocked('forged.test:443')]);
  await server.client.call(deviceRoutes.retire, { params: { id: retired.id }, body: {} });
  await server.client.call(deviceRoutes.revoke, { params: { id: revoked.id } });
  const id = randomUUID();
  const request = {
    id,
    kind: 'domain' as const,
    value: 'asked.test',
    reason: 'Work',
    seconds: 600,
    user: 'dev',
    thread: null,
  };
  await kept.client.call(exceptionRoutes.exchange, { body: { requests: [request], settled: [] } });
  await server.client.call(exceptionRoutes.approve, { params: { id }, body: {} });

  const traffic = await replay(policy('ci', {}, { allowedDomains: ['other.test'] }));
  expect([traffic.excepted, traffic.stillBlocked].map(({ commonest }) => commonest)).toMatchObject([
    [{ target: 'asked.test:443', examples: [{ hostname: 'kept' }] }],
    [{ target: 'asked.test:443', examples: [{ hostname: 'retired' }] }],
  ]);
  expect(traffic.coverage).toMatchObject({ devices: 2, retired: 1 });
  const denying = await replay(policy('ci', {}, { deniedDomains: ['asked.test'] }));
  expect(denying.blocked.commonest).toMatchObject([{ examples: [{ hostname: 'kept' }] }]);
});

test("an account with more hosts than are read is cut short, and hides nobody else's", async () => {
  await publish(server, policy('busy', { learn: true }));
  const shared = await device('busy', 'shared');
  for (const day of [1, 2, 3]) {
    const more = { user: 'flood', count: 1000, ...at(daysAgo(day)) };
    await sendActivity(
      shared,
      Array.from({ length: 400 }, (_, index) => wouldBlock(`h${index}.day${day}.test:443`, more)),
    );
  }
  await sendActivity(shared, [wouldBlock('honest.test:443')]);
  const { blocked: hosts, coverage } = await replay(policy('busy'));
  expect([hosts.total, hosts.commonest[0].target, coverage.cutShort.users]).toEqual([
    1001,
    'honest.test:443',
    1,
  ]);
});
