import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { lockFile } from '@lockstep/disk';
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest';
import { startAuthority, type Authority } from '../support/authority.js';
import { MANAGED_FILE, scratchDevice, type ScratchDevice } from '../support/device.js';
import type { Running } from '../support/programs.js';

const settingsFor = (domain: string) => ({
  sandbox: { enabled: true, network: { allowedDomains: [domain] } },
});

let authority: Authority, device: ScratchDevice, daemon: Running;

beforeEach(async () => {
  [authority, device] = [await startAuthority(), scratchDevice()];
  await authority.publish(settingsFor('one.test'));
  await device.enroll(authority);
  daemon = device.startAgent(['daemon']);
  await daemon.prints(/revision 1 is installed/);
});

afterEach(async () => {
  await daemon.stop();
  await authority.stop();
  device.remove();
});

test('a published revision is installed and reported, and SIGTERM ends the daemon cleanly', async () => {
  const policy = await authority.publish(settingsFor('two.test'));
  const report = await authority.reportWhere((each) => each.policy?.revision === 2);
  expect(report).toMatchObject({ policy, incidents: [] });
  expect(device.installed()).toEqual(settingsFor('two.test'));
  expect(await daemon.stop()).toMatchObject({ code: 0 });
});

test('each kind of tampering is undone and reported', async () => {
  const [file, installed] = [device.path(MANAGED_FILE), device.read(MANAGED_FILE)];
  device.write('/elsewhere.json', '{}');
  /** With the daemon paused, so that it sees the finished state. */
  const replaceWith = (make: () => void) => () => {
    daemon.child.kill('SIGSTOP');
    rmSync(file);
    make();
    daemon.child.kill('SIGCONT');
  };
  const tamperings: [string, () => void][] = [
    ['edited', () => device.write(MANAGED_FILE, installed.replace('one', 'own'))],
    ['deleted', () => rmSync(file)],
    ['mode-changed', () => chmodSync(file, 0o600)],
    ['replaced', replaceWith(() => symlinkSync(device.path('/elsewhere.json'), file))],
    ['replaced', replaceWith(() => mkdirSync(file))],
    ['deleted', replaceWith(() => rmSync(device.path('/etc/claude-code'), { recursive: true }))],
    ['edited', () => device.write(MANAGED_FILE, '')],
  ];
  const incidents = () => authority.reports.flatMap((report) => report.incidents);
  for (const [index, [code, tamper]] of tamperings.entries()) {
    tamper();
    await authority.reportWhere(() => incidents().length > index);
    expect(incidents()[index]).toMatchObject({ kind: 'tampering', code: `managed-file-${code}` });
    expect(device.read(MANAGED_FILE)).toBe(installed);
    expect(lstatSync(file).mode & 0o170777).toBe(0o100644);
  }
  expect(device.read('/elsewhere.json')).toBe('{}');
});

test('through an outage it still repairs, and its reports arrive afterwards, in order and once', async () => {
  await authority.stop();
  await daemon.prints(/retrying/);
  rmSync(device.path(MANAGED_FILE));
  await daemon.prints(/was deleted, and has been restored/);
  expect(device.installed()).toEqual(settingsFor('one.test'));

  await authority.publish(settingsFor('two.test'));
  await authority.resume();
  await authority.reportWhere((report) => report.policy?.revision === 2);
  const counters = authority.reports.map(({ counter }) => counter);
  expect(counters).toEqual([...new Set(counters)].sort((a, b) => a - b));
  expect(authority.reports.flatMap(({ incidents }) => incidents)).toMatchObject([
    { code: 'managed-file-deleted' },
  ]);
});

test('a folder that it made is reopened after a chmod', async () => {
  chmodSync(device.path(dirname(MANAGED_FILE)), 0o700);
  await authority.reportWhere(({ incidents }) => incidents[0]?.code === 'managed-folder-mode-changed');
  expect(lstatSync(device.path(dirname(MANAGED_FILE))).mode & 0o777).toBe(0o755);
});

test('a file that cannot be installed is reported, and installed once it can be', async () => {
  daemon.child.kill('SIGSTOP');
  rmSync(device.path(dirname(MANAGED_FILE)), { recursive: true });
  device.write(dirname(MANAGED_FILE), '');
  daemon.child.kill('SIGCONT');
  const report = await authority.reportWhere(({ refusal }) => refusal?.code === 'install-failed');
  expect(report).toMatchObject({ policy: null, locks: { sandbox: { state: 'broken' } } });
  expect((await device.agent(['sync', '--json'])).json.error.code).toBe('install-failed');
  rmSync(device.path(dirname(MANAGED_FILE)));
  await authority.reportWhere(({ counter, policy }) => counter > report.counter && policy !== null);
  expect(device.installed()).toEqual(settingsFor('one.test'));
});

test('losing its key is no uninstall: the policy is still kept', async () => {
  rmSync(device.path('/var/lib/lockstep/private/identity.json'));
  await daemon.prints(/identity.json is damaged/);
  rmSync(device.path(MANAGED_FILE));
  await expect.poll(() => existsSync(device.path(MANAGED_FILE)), { timeout: 30_000 }).toBe(true);
});

test('it moves to another server only once that has a policy for it, and then follows that server', async () => {
  const other = await startAuthority();
  onTestFinished(() => other.stop());
  const enroll = (...more: string[]) =>
    device.agent(['enroll', '--server', other.url, '--token', other.token, '--json', ...more]);
  expect((await enroll()).json.error.code).toBe('already-enrolled');
  expect((await enroll('--replace')).json.error.code).toBe('no-policy');
  expect((await device.agent(['status', '--json'])).json).toMatchObject({
    policy: { revision: 1 },
    device: { server: authority.url },
  });

  await other.publish(settingsFor('two.test'));
  expect((await enroll('--replace')).code).toBe(0);
  await other.publish(settingsFor('three.test'));
  await other.reportWhere(({ policy }) => policy?.revision === 2);
  expect(device.installed()).toEqual(settingsFor('three.test'));
});

test('sync works beside the daemon, and a second daemon is refused', async () => {
  await authority.publish(settingsFor('two.test'));
  const syncs = await Promise.all([device.agent(['sync']), device.agent(['sync'])]);
  expect(syncs.map(({ code }) => code)).toEqual([0, 0]);
  expect(authority.reports.flatMap(({ incidents }) => incidents)).toEqual([]);
  expect((await device.agent(['daemon', '--json'])).json.error.code).toBe('already-running');
});

test("uninstall stops the daemon, tells the server and leaves other tools' files", async () => {
  device.write('/etc/claude-code/managed-settings.json', '{"model":"theirs"}');
  expect((await device.agent(['uninstall', '--json'])).json.serverTold).toBe(true);
  expect(await daemon.ended).toMatchObject({ code: 0 });
  expect(authority.reports.toSorted((a, b) => a.counter - b.counter).at(-1)).toMatchObject({
    policy: null,
    locks: { sandbox: { state: 'unknown' } },
  });
  expect(readdirSync(dirname(dirname(device.path(MANAGED_FILE))))).toEqual(['managed-settings.json']);
  expect(existsSync(device.path('/var/lib/lockstep'))).toBe(false);
  expect(await device.agent(['status', '--json'])).toMatchObject({ code: 1, json: { verdict: 'unmanaged' } });
});

test('uninstall removes the state only once a slow daemon has ended', async () => {
  await daemon.stop();
  // Holding this lock is what shows that a daemon runs.
  const presence = await lockFile(device.path('/var/lib/lockstep/public/running.lock'));
  const uninstall = device.startAgent(['uninstall']);
  await uninstall.prints(/Waiting for the daemon to end/);
  device.write('/var/lib/lockstep/private/state.lock', '');
  presence!.release();
  expect(await uninstall.ended).toMatchObject({ code: 0 });
  expect([MANAGED_FILE, '/var/lib/lockstep'].map(device.path).filter(existsSync)).toEqual([]);
});
