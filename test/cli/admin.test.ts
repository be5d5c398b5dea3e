// The administrator's commands, against a real server.
import { statSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { scratchDevice } from '../support/device.js';
import { lockstep } from '../support/programs.js';
import { migratedDatabase } from '../support/databases.js';
import { startServer } from '../support/server.js';

const server = await startServer({ databaseUrl: await migratedDatabase() });
const device = scratchDevice('evil\u001b[2Jhost');
afterAll(async () => {
  await server.remove();
  device.remove();
});

const admin = (...args: string[]) => lockstep(args, { env: server.env, cwd: device.root });
const json = async (...args: string[]) => (await admin(...args, '--json')).json;
const writePolicy = (name: string, domains: string, more = '') =>
  device.write(
    `/${name}.yaml`,
    `name: ${name}\n${more}settings:\n  sandbox:\n    enabled: true\n    network:\n      allowedDomains: ${domains}\n`,
  );

test('a bad policy gets its file, line, key and cause, and nothing is stored', async () => {
  writePolicy('base', 'a.example');
  const result = await admin('policy', 'publish', 'base.yaml');
  expect(result.code).toBe(1);
  expect(result.stderr).toMatch(/base\.yaml:6[^]*allowedDomains[^]*list/);
  expect((await json('policy', 'publish', 'base.yaml')).error.message).toMatch(
    /base\.yaml:6.*allowedDomains/,
  );
  expect(await json('policy', 'list')).toEqual([]);
});

test('publish, history, a stale base and rollback', async () => {
  writePolicy('base', '[a.example]');
  const source = device.read('/base.yaml');
  expect((await json('policy', 'publish', 'base.yaml')).policies).toMatchObject([
    { revision: 1, outcome: 'created' },
  ]);
  expect((await json('policy', 'publish', 'base.yaml')).policies).toMatchObject([
    { revision: 1, outcome: 'unchanged' },
  ]);
  writePolicy('base', '[b.example]');
  expect((await admin('policy', 'publish', 'base.yaml', '--base', '1')).code).toBe(0);
  writePolicy('base', '[c.example]');
  expect((await json('policy', 'publish', 'base.yaml', '--base', '1')).error.code).toBe('stale-base');

  await admin('policy', 'rollback', 'base', '1');
  const history = await json('policy', 'history', 'base');
  expect(history.map(({ revision }: any) => revision)).toEqual([1, 2, 3]);
  expect(history[2].digest).toBe(history[0].digest);
  expect((await admin('policy', 'show', 'base', '--source')).stdout).toBe(source);
});

test('a relabelled device moves to the policy that matches it, and its hostname stays text', async () => {
  writePolicy('web', '[w.example]', 'extends: base\nmatch: { team: web }\n');
  await admin('policy', 'publish', 'web.yaml');
  const { token } = await json('enrollment', 'create');
  const { device: id, policy } = await device.enroll({ url: server.url, token });
  expect(policy.name).toBe('base');

  await admin('devices', 'label', id.slice(0, 8), 'team=web');
  expect((await admin('devices', 'list')).stdout).toMatch(/evil\\u001b\[2Jhost .* base r3 \(due: web r1\)/);
  await device.agent(['sync']);
  expect(await json('devices', 'show', id)).toMatchObject({
    policy: { name: 'web' },
    labels: { team: 'web' },
  });
  expect(await json('devices', 'label', id, '--remove', 'team')).toMatchObject({
    assigned: { name: 'base' },
  });
  expect((await json('policy', 'delete', 'base')).error.code).toBe('has-children');
});

test('a revoked token enrols nobody, and a revoked device rejoins only as a new one', async () => {
  const enroll = (token: string, ...more: string[]) =>
    device.agent(['enroll', '--server', server.url, '--token', token, '--json', ...more]);
  const [revoked, good] = [await json('enrollment', 'create'), await json('enrollment', 'create')];
  await admin('enrollment', 'revoke', revoked.id.slice(0, 8));
  expect((await enroll(revoked.token, '--replace')).json.error.code).toBe('token-revoked');
  expect((await device.agent(['sync'])).code).toBe(0);

  const [{ id }] = await json('devices', 'list');
  await admin('devices', 'revoke', id);
  expect((await enroll(good.token)).json.error.code).toBe('device-revoked');
  const again = (await enroll(good.token, '--replace')).json;
  expect(again).toMatchObject({ policy: { name: 'base' }, incidents: [] });
  expect(again.device).not.toBe(id);
});

test('a device whose credential is lost renews it with its key', async () => {
  const file = '/var/lib/lockstep/private/identity.json';
  device.write(file, { ...JSON.parse(device.read(file)), credential: 'lost' });
  expect((await device.agent(['sync'])).code).toBe(0);
  expect(JSON.parse(device.read(file)).credential).not.toBe('lost');
});

test('login saves a good token for its own server only', async () => {
  const env = { HOME: device.path('/home/admin') };
  const list = (more = {}) => lockstep(['policy', 'list', '--json'], { env: { ...env, ...more } });
  expect((await lockstep(['login', server.url, '--json'], { env, input: 'wrong' })).json.error.code).toBe(
    'unauthorized',
  );
  expect((await list()).json.error.code).toBe('not-logged-in');

  expect((await lockstep(['login', server.url], { env, input: `${server.token}\n` })).code).toBe(0);
  expect(statSync(device.path('/home/admin/.config/lockstep/login.json')).mode & 0o777).toBe(0o600);
  expect((await list()).json).toHaveLength(2);
  expect((await list({ LOCKSTEP_URL: `${server.url}/other` })).json.error.code).toBe('not-logged-in');
});

test.each([
  ['enrollment create --uses 0'],
  ['enrollment create --label team'],
  ['policy rollback base'],
  ['nothing'],
])('wrong usage exits 2 with an error value: %s', async (line) => {
  expect(await admin(...line.split(' '), '--json')).toMatchObject({
    code: 2,
    json: { error: { code: 'usage' } },
  });
});
