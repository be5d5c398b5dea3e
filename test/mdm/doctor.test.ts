import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { startAuthority } from '../support/authority.js';
import { developer } from '../support/developer.js';
import { scratchDevice, STATE_FOLDER } from '../support/device.js';
import { run } from '../support/programs.js';
import { FOUR_LOCKS, workstation } from '../support/workstation.js';

const dev = developer();
const machine = workstation(dev.uid);
const faults = { clockMs: 0, poll: '' };
const authority = await startAuthority((listener) =>
  createServer((request, response) => {
    response.setHeader('date', new Date(Date.now() + faults.clockMs).toUTCString());
    if (!faults.poll || !request.url!.endsWith('/poll')) return listener(request, response);
    response.statusCode = 401;
    response.end(
      JSON.stringify({ type: 'about:blank', title: 'No', status: 401, code: faults.poll, detail: 'No.' }),
    );
  }),
);
await authority.publish(FOUR_LOCKS);
await machine.enroll(authority);
afterAll(async () => {
  await authority.stop();
  await machine.remove();
  dev.remove();
});

const checksOf = ({ json }) => Object.fromEntries(json.checks.map((check) => [check.name, check]));
const named = ({ json }, state) =>
  json.checks.filter((check) => check.state === state).map(({ name }) => name);
const failure = (message, fix) => ({
  state: 'failed',
  message: expect.stringMatching(message),
  fix: expect.stringMatching(fix),
});

test(
  'a healthy device passes every check for root, and an ordinary account is told which it could not make',
  { skip: process.getuid!() !== 0 },
  async () => {
    const daemon = machine.startAgent(['daemon']);
    onTestFinished(() => daemon.stop().then(() => {}));
    await daemon.prints(/is installed/);
    expect(await machine.agent(['doctor', '--json'])).toMatchObject({
      code: 0,
      json: { ok: true, complete: true },
    });
    const partial = await dev.agent(['--root', machine.root, 'doctor', '--json']).ended;
    expect(partial.json).toMatchObject({ ok: true, complete: false });
    expect(named(partial, 'not-checked')).toEqual(['identity', 'reports', 'files', 'shadowing']);
  },
);

test('each fault is named with its fix, and nothing is repaired', async () => {
  const identity = `${STATE_FOLDER}/private/identity.json`;
  const before = machine.read(identity);
  Object.assign(faults, { clockMs: 3_600_000, poll: 'unauthorized' });
  chmodSync(machine.path(identity), 0o644);
  machine.write(`${STATE_FOLDER}/private/reports/1.jws`, '');
  machine.write('/home/ops/.claude/remote-settings.json', { model: 'x' });
  machine.write('/etc/claude-code/managed-settings.json', { sandbox: { bwrapPath: '/bin/false' } });
  const result = await machine.agent(['doctor', '--json']);
  expect(result.code).toBe(1);
  expect(checksOf(result)).toMatchObject({
    service: failure(/daemon/, /systemctl/),
    server: { state: 'ok' },
    identity: failure(/does not know/, /sync/),
    clock: failure(/3,(59|60)\d s behind/, /network time/),
    reports: failure(/1 report/, /HTTPS_PROXY/),
    files: failure(/identity.json has mode 0644/, `^sudo chmod 0600 ${identity}$`),
    shadowing: failure(/remote-settings.json/, /"merge" in the server-managed settings.*policy import/),
    sandbox: failure(/cannot start/, /bubblewrap/),
  });
  expect(machine.read(identity)).toBe(before);
});

test('an override in server-managed settings is to be mended where they are managed, and not in their cache', async () => {
  machine.write('/home/ops/.claude/remote-settings.json', {
    managedSourcesBehavior: 'merge',
    sandbox: { excludedCommands: ['curl'] },
  });
  const { shadowing } = checksOf(await machine.agent(['doctor', '--json']));
  expect(shadowing).toMatchObject(failure(/excludedCommands in .*remote-settings.json/, /server-managed/));
});

test("an unenrolled machine shows the daemon's last failure, and why its server cannot be reached", async () => {
  const device = scratchDevice();
  const request =
    'req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out ca.pem -addext subjectAltName=IP:127.0.0.1';
  await run('openssl', request.split(' '), { cwd: device.root });
  const tls = await startAuthority((listener) =>
    createTlsServer({ key: device.read('/key.pem'), cert: device.read('/ca.pem') }, listener),
  );
  const settings = { server: `https://127.0.0.1:${tls.port}`, token: authority.token };
  const file = '/etc/lockstep/enrollment.json';
  device.write(file, settings);
  const daemon = device.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
    await tls.stop();
    device.remove();
  });
  await daemon.prints(/Retrying/);
  await daemon.stop();
  const { stdout } = await device.agent(['doctor']);
  expect(stdout).toMatch(/enrollment +failed .*last attempt.*not trusted/);
  expect(stdout).toMatch(/server +failed .*not trusted.*\n.*--ca FILE/);
  expect(stdout).toMatch(/clock +not-checked/);
  expect(stdout).not.toContain(settings.token);

  device.write(file, { ...settings, ca: device.read('/ca.pem') });
  expect(checksOf(await device.agent(['doctor', '--json'])).server).toMatchObject(
    failure(/keys are refused/, /address/),
  );

  // The proxy is a port of this test's that has just closed.
  await tls.stop();
  device.write(file, { ...settings, server: 'https://lockstep.test' });
  const proxied = await device.agent(['doctor', '--json'], {
    env: { HTTPS_PROXY: `http://user:secret@127.0.0.1:${tls.port}` },
  });
  expect(checksOf(proxied).server).toMatchObject(
    failure(`through the proxy 127.0.0.1:${tls.port}`, /NO_PROXY/),
  );
  expect(proxied.stdout).not.toContain('secret');
});
