// The built server, a stand-in forge, and at the end the built agent's daemon.
import { agentRoutes, enrollmentRoutes, forgeRoutes } from '@lockstep/protocol';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { DEBUG } from '../server/admin.fixture.js';
import { enrolled, type TestDevice } from '../server/device.fixture.js';
import { scratchDevice, STATE_FOLDER } from '../support/device.js';
import {
  FORGE_TOKEN,
  GITHUB_HOST,
  GITLAB_HOST,
  signatureOf,
  startForge,
  WEBHOOK_SECRET,
  type TestForge,
} from '../support/forge.js';
import { migratedDatabase } from '../support/databases.js';
import { startServer, type TestServer } from '../support/server.js';
import { git, makeRepository } from './repository.fixture.js';

const APP = `${GITHUB_HOST}/acme/app`;
let [server, forge, device] = [] as unknown as [TestServer, TestForge, TestDevice];

beforeAll(async () => {
  forge = await startForge();
  server = await startServer({
    databaseUrl: await migratedDatabase(),
    env: { ...forge.env, ...DEBUG },
  });
  device = await enrolled(server);
});
afterAll(async () => {
  await server?.remove();
  await forge?.close();
});
beforeEach(() => {
  Object.assign(forge, { script: undefined, pageSize: 100 });
  forge.requests.length = 0;
});

const declare = (who: TestDevice, repository: string, branch: string) =>
  who.client.call(forgeRoutes.declareBranches, { body: { branches: [{ repository, branch }] } });
const ask = (who: TestDevice, repository: string, branch: string, head = repository) =>
  who.client.call(forgeRoutes.pullRequests, { body: { repository, head, branch } });
async function lookUp(repository: string, branch: string, head?: string) {
  await declare(device, repository, branch);
  const { outcome, pullRequests } = await ask(device, repository, branch, head);
  return outcome === 'ok' ? pullRequests.map(({ number, state }) => `${number} ${state}`) : outcome;
}

test.each([GITHUB_HOST, GITLAB_HOST])(
  '%s: reads every page, asks conditionally and tells forks apart',
  async (host) => {
    const [repository, branch] = [`${host}/acme/app`, `fix/${host}&#+é`];
    forge.open('acme/app', branch, { number: 1 });
    forge.merge(forge.open('acme/app', branch, { number: 2 }));
    forge.open('acme/app', branch, { number: 3, state: 'closed', endedAt: '2024-01-01T00:00:00Z' });
    forge.open('acme/app', branch, { number: 4, head: 'ada/app' });
    forge.pageSize = 2;

    expect(await lookUp(repository, branch)).toEqual(['3 closed', '2 merged', '1 open']);
    expect(await lookUp(repository, branch)).toEqual(['3 closed', '2 merged', '1 open']);
    expect(forge.requests.map(({ status }) => status)).toEqual([200, 200, 304, 304]);
    expect(await lookUp(repository, branch, `${host}/ada/app`)).toEqual(['4 open']);
  },
);

test("calls a forge only for a configured host, an allowed owner and the device's own branches", async () => {
  expect(await lookUp('elsewhere.example.com/acme/app', 'x')).toBe('no_forge');
  expect(await lookUp(`${GITHUB_HOST}/acme-other/app`, 'x')).toBe('no_forge');
  await declare(device, APP, 'x');
  expect((await ask(device, `${GITHUB_HOST}/acme/secret`, 'x')).outcome).toBe('undeclared');
  expect((await ask(await enrolled(server), APP, 'x')).outcome).toBe('undeclared');
  await expect(ask(device, `${GITHUB_HOST}/acme/..`, 'x')).rejects.toMatchObject({ code: 'invalid-request' });
  expect(forge.requests).toEqual([]);
  expect((await ask(device, APP, 'x')).outcome).toBe('ok');
});

test('a redirect or a paging link is followed on the same host, and never to another', async () => {
  const other = await startForge();
  onTestFinished(() => other.close());
  forge.open('acme/renamed', 'moved', { number: 7 });
  const leadTo = (origin: string, how: 'redirect' | 'page') => {
    forge.script = (url) => {
      if (!url.pathname.includes('/app/')) return undefined;
      const target = origin + url.pathname.replace('/app/', '/renamed/') + url.search;
      if (how === 'redirect') return { status: 301, headers: { location: target } };
      return { status: 200, body: [], headers: { link: `<${target}>; rel="next"` } };
    };
    return lookUp(APP, 'moved');
  };
  expect([await leadTo(other.url, 'redirect'), await leadTo(other.url, 'page')]).toEqual([
    'bad_reply',
    'bad_reply',
  ]);
  expect(other.requests).toEqual([]);
  expect(await leadTo(forge.url, 'redirect')).toEqual(['7 open']);
});

test("a forge's failures are named, and its token is in no log", async () => {
  const outcomes = [];
  for (const status of [500, 401, 404, 200]) {
    forge.script = () => ({ status, body: { message: FORGE_TOKEN } });
    outcomes.push(await lookUp(APP, 'x'));
  }
  expect(outcomes).toEqual(['unavailable', 'refused', 'not_found', 'bad_reply']);
  await server.running.prints(/"reason":"not_found"[^]*"reason":"bad_reply"/);
  expect(server.running.output()).not.toMatch(new RegExp(`${FORGE_TOKEN}|${WEBHOOK_SECRET}`));
});

test('only a signed webhook wakes devices, and only those on its branch, once', async () => {
  const [on, off] = [await enrolled(server), await enrolled(server)];
  await Promise.all([declare(on, APP, 'hooked'), declare(off, APP, 'other'), on.sync(), off.sync()]);
  const poll = ({ client, trust: { keys, lease } }: TestDevice, waitSeconds = 0) =>
    client.call(agentRoutes.poll, { body: { keySet: keys.keySet.number, lease, policy: null, waitSeconds } });
  const pull = forge.merge(forge.open('acme/app', 'hooked'));

  expect((await forge.announce(server.url, pull, 'another-secret')).status).toBe(401);
  expect(await poll(on)).toEqual({ offer: null });
  const parked = poll(on, 55);
  await server.running.prints(new RegExp(`"device":"${on.id}","msg":"parked"`));
  expect(await (await forge.announce(server.url, pull)).json()).toEqual({ woken: 1 });
  expect(await parked).toEqual({ offer: null, merged: true });
  expect([await poll(on), await poll(off)]).toEqual([{ offer: null }, { offer: null }]);
});

test("GitHub's form deliveries and GitLab's are understood, and other events wake nobody", async () => {
  const deliver = async (host: string, body: string, headers: Record<string, string>) => {
    const response = await fetch(`${server.url}/v1/forges/${host}/webhook`, {
      method: 'POST',
      body,
      headers,
    });
    return response.ok ? ((await response.json()) as any).woken : response.status;
  };
  const form = (action: string) => {
    const event = {
      action,
      pull_request: { head: { ref: 'formed' } },
      repository: { full_name: 'Acme/App' },
    };
    const body = new URLSearchParams({ payload: JSON.stringify(event) }).toString();
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-hub-signature-256': signatureOf(body),
    };
    return deliver(GITHUB_HOST, body, headers);
  };
  await declare(device, APP, 'formed');
  expect([await form('opened'), await form('closed')]).toEqual([0, 1]);

  await declare(device, `${GITLAB_HOST}/acme/team/app`, 'x');
  const event = JSON.stringify({
    object_kind: 'merge_request',
    project: { path_with_namespace: 'acme/team/app' },
    object_attributes: { state: 'merged', source_branch: 'x' },
  });
  expect(await deliver(GITLAB_HOST, event, {})).toBe(401);
  expect(await deliver('elsewhere.example.com', event, { 'x-gitlab-token': WEBHOOK_SECRET })).toBe(404);
  expect(await deliver(GITLAB_HOST, event.padEnd(3 * 2 ** 20), { 'x-gitlab-token': WEBHOOK_SECRET })).toBe(
    413,
  );
  expect(await deliver(GITLAB_HOST, event, { 'x-gitlab-token': WEBHOOK_SECRET })).toBe(1);
});

test('the daemon links a thread, and settles it on a real merge but not on a hint or a failure', async () => {
  const machine = scratchDevice();
  const { token } = await server.client.call(enrollmentRoutes.create, { body: { labels: {} } });
  await machine.enroll({ url: server.url, token });
  makeRepository(machine.path('/app'));
  git(machine.path('/app'), 'worktree', 'add', '-b', 'work', machine.path('/tree'));
  const pull = forge.open('acme/app', 'work');
  const daemon = machine.startAgent(['daemon'], { env: { LOCKSTEP_TRACE: '1' } });
  onTestFinished(() => daemon.stop().then(() => machine.remove()));
  const sweeps = (trigger: string, times: number) =>
    daemon.prints(new RegExp(`(?:"name":"settlement","trigger":"${trigger}"[^]*?){${times}}`));
  const listed = async () => (await machine.agent(['thread', 'list', '--json'])).json[0];

  await sweeps('start', 1);
  await machine.agent(['thread', 'add'], { cwd: machine.path('/tree') });
  await sweeps('change', 1);
  const place = { project: '/app', worktree: '/tree', branch: 'work', checkout: '/tree', repository: APP };
  expect(await listed()).toMatchObject({ ...place, pullRequest: { number: pull.number, state: 'open' } });

  await forge.announce(server.url, { ...pull, state: 'merged', endedAt: new Date().toISOString() });
  await sweeps('merge', 1);
  forge.merge(pull);
  forge.script = () => ({ status: 429, headers: { 'retry-after': '0' } });
  await forge.announce(server.url, pull);
  await sweeps('merge', 2);
  expect(await listed()).toMatchObject({ settledAt: null, fault: { source: 'forge', code: 'rate_limited' } });

  forge.script = undefined;
  await forge.announce(server.url, pull);
  await sweeps('merge', 3);
  expect(await listed()).toMatchObject({ state: 'settled', settledBy: 'merged', fault: null });
  const kept =
    machine.read(`${STATE_FOLDER}/private/threads.json`) + daemon.output() + server.running.output();
  expect(kept).not.toContain('remote-password');
});
