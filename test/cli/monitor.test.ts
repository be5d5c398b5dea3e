import { existsSync, rmSync } from 'node:fs';
import { enrollmentRoutes } from '@lockstep/protocol';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { actionsOn } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { developer } from '../support/developer.js';
import { MANAGED_FILE } from '../support/device.js';
import { migratedDatabase } from '../support/databases.js';
import { LOCKSTEP, start } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { FOUR_LOCKS, PROJECT, USER_FILE, workstation } from '../support/workstation.js';

const dev = developer();
const machine = workstation(dev.uid);
let server: TestServer;

beforeAll(async () => {
  server = await startServer({ databaseUrl: await migratedDatabase() });
});
afterAll(async () => {
  await server?.remove();
  await machine.remove();
  dev.remove();
});

const lockstep = (...args: string[]) =>
  start(process.execPath, [LOCKSTEP, ...args], { env: server.env }).ended;
const valuesOf = (stopped: { value: string }[]) => stopped.map(({ value }) => value);
const hosts = (...allowedDomains: string[]) => ({ network: { allowedDomains } });

async function publish(sandbox: object, ...flags: string[]) {
  machine.write('/first.json', { name: 'first', settings: { sandbox } });
  expect((await lockstep('policy', 'publish', machine.path('/first.json'), ...flags)).code).toBe(0);
}

test('a monitored revision installs nothing, says what it would stop, and is enforced by a plain publish', async () => {
  machine.write(USER_FILE, {
    sandbox: {
      ...hosts('corp.test', 'shared.example.com'),
      filesystem: { allowRead: ['/home/dev/.keys/a', '/opt/open'] },
    },
  });
  machine.write(`${PROJECT}/.claude/settings.json`, { sandbox: { excludedCommands: ['docker *'] } });
  machine.write('/home/ops/.claude/settings.json', {
    sandbox: hosts('ops.example.com', 'shared.example.com'),
  });
  await publish(FOUR_LOCKS.sandbox, '--monitor');
  const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
  await machine.enroll({ url: server.url, token });
  // A second device, which never reports on it.
  await enrolled(server);

  expect(existsSync(machine.path(MANAGED_FILE))).toBe(false);
  const [listed] = (await lockstep('devices', 'list', '--json')).json;
  expect(listed).toMatchObject({ verdict: 'unknown', policy: null, assigned: null });
  expect(JSON.stringify(listed.locks)).not.toContain('"held"');
  const own = await dev.agent(['--root', machine.root, 'status']).ended;
  expect(own.stdout).toMatch(/not installed: first revision 1[^]*settings, not traffic[^]*docker \*/);
  // Only under root is there a caller who does not own the device.
  expect(own.stdout.includes('ops.example.com')).toBe(process.getuid!() !== 0);

  const { devices, stopped } = (await lockstep('policy', 'monitor', 'first', '--json')).json;
  expect(devices).toEqual({ total: 2, reported: 1, incomplete: 0 });
  expect(stopped.commonest[0]).toMatchObject({ value: 'shared.example.com', people: 2, devices: 1 });
  expect(valuesOf(stopped.commonest.slice(1)).sort()).toEqual(['docker *', 'ops.example.com', '~/.keys/a']);
  const draft = (await lockstep('policy', 'suggest', 'first')).stdout;
  expect(parse(draft)).toEqual({ settings: { sandbox: hosts('shared.example.com', 'ops.example.com') } });
  expect(draft).toMatch(/# - "docker \*" # 1 person on 1 device\. RISKY/);

  await publish(FOUR_LOCKS.sandbox);
  await machine.agent(['sync']);
  expect(await machine.status()).toMatchObject({ verdict: 'compliant', monitoring: null });
  expect(await actionsOn(server, 'first')).toEqual(['monitor.started', 'policy.published', 'monitor.ended']);
}, 60_000);

test('beside an installed policy it leaves the file alone, lists only what newly stops, and can be ended', async () => {
  const { network } = FOUR_LOCKS.sandbox;
  await publish({ ...FOUR_LOCKS.sandbox, network: { ...network, allowManagedDomainsOnly: false } });
  await machine.agent(['sync']);
  const installed = machine.read(MANAGED_FILE);
  await publish(
    { ...FOUR_LOCKS.sandbox, network: { ...network, allowedDomains: ['corp.test', 'shared.example.com'] } },
    '--monitor',
  );
  await machine.agent(['sync']);
  expect(machine.read(MANAGED_FILE)).toBe(installed);
  const { locks, monitoring } = await machine.status();
  expect(locks.domains.state).toBe('off');
  expect(valuesOf(monitoring.stopped)).toEqual(['ops.example.com']);

  expect((await lockstep('policy', 'monitor', 'first', '--end')).code).toBe(0);
  await machine.agent(['sync']);
  expect((await machine.status()).monitoring).toBeNull();
  expect((await lockstep('policy', 'monitor', 'first', '--json')).json.error.code).toBe('not-found');
}, 60_000);

test('a WebFetch rule that confinement would stop is foreseen, unless the draft opens its host', async () => {
  const rules = ['WebFetch(domain:blog.example.org)', 'WebFetch(domain:docs.example.org)'];
  machine.write(USER_FILE, { permissions: { allow: rules } });
  const draft = (extensions: object) =>
    machine.write('/first.json', { name: 'first', extensions, settings: FOUR_LOCKS });
  const file = machine.path('/first.json');
  draft({ confine: false });
  await lockstep('policy', 'publish', file);
  await machine.agent(['sync']);

  draft({ webFetch: ['docs.example.org'] });
  const { stdout } = await lockstep('policy', 'plan', file);
  expect(rules.map((rule) => stdout.includes(rule))).toEqual([true, false]);
  await lockstep('policy', 'publish', file, '--monitor');
  await machine.agent(['sync']);
  expect(valuesOf((await machine.status()).monitoring.stopped)).toEqual([rules[0]]);
}, 60_000);

test('plan, monitoring and explain cover Codex when the policy targets it', async () => {
  machine.write(USER_FILE, {});
  machine.write(
    '/home/dev/.codex/config.toml',
    `sandbox_mode = "danger-full-access"
    [permissions.mine]
    filesystem = { ":root" = "read", "/home/dev/.keys/a" = "read" }
    network.domains = { "corp.test" = "allow", "mine.example.com" = "allow" }`,
  );
  machine.write('/home/dev/.codex/rules/default.rules', 'prefix_rule(pattern=["deploy", "--token=hunter2"])');
  machine.write('/home/dev/.codex/rules/strict.rules', 'prefix_rule(pattern=["rm"], decision="forbidden")');
  const sandbox = {
    ...FOUR_LOCKS.sandbox,
    filesystem: { ...FOUR_LOCKS.sandbox.filesystem, denyRead: ['~/.keys', './.env'] },
  };
  machine.write('/first.json', { name: 'first', targets: ['claude-code', 'codex'], settings: { sandbox } });
  const file = machine.path('/first.json');
  expect((await lockstep('policy', 'plan', file)).stdout).toMatch(
    /would have a broken lock:\n.*Codex: The policy denies \.\/\.env/,
  );

  await lockstep('policy', 'publish', file, '--monitor');
  await machine.agent(['sync']);
  expect(existsSync(machine.path('/etc/codex'))).toBe(false);
  const { json, stdout } = await lockstep('policy', 'monitor', 'first', '--json');
  expect(json.devices).toMatchObject({ reported: 1, incomplete: 0 });
  const ofCodex = json.stopped.commonest.filter(({ target }) => target === 'codex');
  expect(ofCodex.map(({ key, value }) => value ?? key)).toEqual([
    'danger-full-access',
    'mine.example.com',
    '~/.keys/a',
    'prefix_rule',
  ]);
  expect([ofCodex.at(-1).examples.length, stdout.includes('hunter2')]).toEqual([1, false]);
  expect((await lockstep('policy', 'suggest', 'first')).stdout).toMatch(/^#.*Codex: .*mine\.example\.com/m);

  await lockstep('policy', 'publish', file);
  await machine.agent(['sync']);
  const explain = ['explain', 'read', '.env', '--user', 'dev', '--project', PROJECT];
  expect((await machine.agent([...explain, '--json'])).json).toMatchObject({
    outcome: 'blocked',
    runtimes: { srt: { outcome: 'blocked' }, codex: { outcome: 'allowed' } },
  });
  expect((await machine.agent(explain)).stdout).toMatch(
    /For Codex it is allowed\.\n.*cannot be told to deny/,
  );
}, 60_000);

test('with --prune it deletes nothing, and devices compare with the policy that they would fall to', async () => {
  machine.write(USER_FILE, { sandbox: hosts('mine.example.com') });
  const open = { ...FOUR_LOCKS.sandbox, network: { allowedDomains: ['corp.test'] } };
  const write = (name: string, priority: number, sandbox: object) =>
    machine.write(`/repo/${name}.json`, { name, priority, settings: { sandbox } });
  const publishAll = (...flags: string[]) => lockstep('policy', 'publish', machine.path('/repo'), ...flags);
  const names = async (command: string) =>
    (await lockstep('policy', command, '--json')).json.map(({ name }) => name);
  write('floor', 1, FOUR_LOCKS.sandbox);
  write('legacy', 2, open);
  await publishAll('--prune');
  await machine.agent(['sync']);
  const installed = machine.read(MANAGED_FILE);
  write('idea', 0, open);
  await publishAll('--monitor');
  expect(await names('monitor')).toEqual(['idea']);

  for (const name of ['legacy', 'idea']) rmSync(machine.path(`/repo/${name}.json`));
  const { json } = await publishAll('--monitor', '--prune', '--wait', '--timeout', '1s', '--json');
  expect(json).toMatchObject({
    monitored: true,
    removed: [],
    wouldRemove: [{ name: 'legacy' }],
    endsMonitoring: [{ name: 'idea' }],
    delivery: { devices: 2, arrived: 0 },
  });
  expect((await publishAll('--monitor', '--prune')).stdout).toMatch(
    /legacy .*would be removed[^]*legacy stays in force/,
  );
  await machine.agent(['sync']);
  expect(machine.read(MANAGED_FILE)).toBe(installed);
  expect([await names('list'), await names('monitor')]).toEqual([['floor', 'legacy'], ['legacy']]);
  const result = (await lockstep('policy', 'monitor', 'legacy', '--json')).json;
  expect(result).toMatchObject({ deletion: true, devices: { total: 2, reported: 1 } });
  expect(valuesOf(result.stopped.commonest)).toContain('mine.example.com');
  expect(await actionsOn(server, 'legacy')).not.toContain('policy.deleted');

  const pruned = (await publishAll('--prune', '--json')).json;
  expect([pruned.removed.length, pruned.endsMonitoring]).toEqual([1, undefined]);
  expect([await names('list'), await names('monitor')]).toEqual([['floor'], []]);
  await machine.agent(['sync']);
  expect(await machine.status()).toMatchObject({ policy: { name: 'floor' }, monitoring: null });
}, 60_000);
