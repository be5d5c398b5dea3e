import { chmodSync, existsSync } from 'node:fs';
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest';
import { startAuthority, type Authority } from '../support/authority.js';
import { MANAGED_FILE, scratchDevice, type ScratchDevice } from '../support/device.js';
import type { Running } from '../support/programs.js';

const SETTINGS = '/etc/lockstep/enrollment.json';
const ATTEMPT = '/var/lib/lockstep/public/enrollment.json';

let authority: Authority, device: ScratchDevice, started: Running | undefined;

beforeEach(async () => {
  [authority, device] = [await startAuthority(), scratchDevice()];
  await authority.publish({ sandbox: { enabled: true } });
});

afterEach(async () => {
  await started?.stop();
  await authority.stop();
  device.remove();
});

const startDaemon = () => (started = device.startAgent(['daemon']));

test('the daemon waits for its settings, refuses open ones, outlasts an outage, and never shows the token', async () => {
  const daemon = startDaemon();
  await daemon.prints(/Waiting for a server and a token in \/etc\/lockstep\/enrollment.json/);
  await authority.stop();

  device.write(SETTINGS, '');
  chmodSync(device.path(SETTINGS), 0o666);
  device.write(SETTINGS, { server: authority.url, token: authority.token });
  await daemon.prints(/unsafe-settings.*chmod go-w/);
  chmodSync(device.path(SETTINGS), 0o600);
  await daemon.prints(/unreachable/);
  const status = await device.agent(['status']);
  expect(status.stdout).toMatch(/connection was refused/);
  expect(device.read(ATTEMPT)).not.toContain(authority.token);

  await authority.resume();
  await daemon.prints(/revision 1 is installed/);
  expect(device.installed()).toEqual({ sandbox: { enabled: true } });
  expect(existsSync(device.path(ATTEMPT))).toBe(false);
  expect(daemon.output()).not.toContain(authority.token);
});

test('settings for another server do not move an enrolled device, and uninstall says that they stay', async () => {
  const other = await startAuthority();
  onTestFinished(() => other.stop());
  await device.enroll(authority);
  device.write(SETTINGS, { server: other.url, token: other.token });
  const daemon = startDaemon();
  await daemon.prints(/revision 1 is installed/);
  expect(daemon.output()).toContain(`Following ${authority.url} `);

  expect((await device.agent(['uninstall'])).stdout).toContain(`${SETTINGS} stays`);
  expect(await daemon.ended).toMatchObject({ code: 0 });
  expect(other.reports).toEqual([]);
  expect(existsSync(device.path('/var/lib/lockstep'))).toBe(false);
});

test('uninstall ends a daemon that still waits', async () => {
  const daemon = startDaemon();
  await daemon.prints(/no-settings/);
  await device.agent(['uninstall']);
  expect(await daemon.ended).toMatchObject({ code: 0 });
  expect(existsSync(device.path('/var/lib/lockstep'))).toBe(false);
});

test('a copy drops the exceptions of the device that it was made from', async () => {
  const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
  const exceptions = [{ id: 'a', kind: 'domain' as const, value: 'docs.test', expiresAt }];
  device.write('/etc/machine-id', `${'1'.repeat(32)}\n`);
  await device.enroll(authority);
  authority.script({ offer: await authority.offer({ exceptions, requires: ['exceptions'] }) });
  await device.agent(['sync']);
  expect(device.read(MANAGED_FILE)).toContain('docs.test');

  // A newer lease still lists it.
  device.write('/etc/machine-id', `${'2'.repeat(32)}\n`);
  authority.script({ offer: await authority.offer({ exceptions, requires: ['exceptions'] }) });
  await device.agent(['sync']);
  expect(device.installed()).toEqual({ sandbox: { enabled: true } });
});

test('once the daemon says that it follows a server, other commands see the machine as enrolled', async () => {
  device.write(SETTINGS, { server: authority.url, token: authority.token });
  const daemon = startDaemon();
  await daemon.prints(/Following/);
  // Held still, as on a busy machine.
  daemon.child.kill('SIGSTOP');
  const { json } = await device.agent(['doctor', '--json']).finally(() => daemon.child.kill('SIGCONT'));
  expect(json.checks).toEqual(
    expect.arrayContaining(
      ['enrollment', 'identity'].map((name) => expect.objectContaining({ name, state: 'ok' })),
    ),
  );
});
