import { chmodSync, rmSync } from 'node:fs';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { developer } from '../support/developer.js';
import { USER_FILE, workstation } from '../support/workstation.js';

const RESULT = `${STATE_FOLDER}/public/result.json`;
const dev = developer();
const machine = workstation(dev.uid);
afterAll(async () => {
  await machine.remove();
  dev.remove();
});

const authority = await machine.enrollUnder('standard');
const read = (format: string) => dev.agent(['--root', machine.root, 'status', '--format', format]).ended;

test('a fresh result is compliant for an ordinary account', async () => {
  expect(await read('jamf')).toMatchObject({ code: 0, stdout: '<result>compliant</result>\n' });
  expect((await machine.agent(['status', '--format', 'jamf', '--json'])).code).toBe(2);
});

const scannedIn = (hours: number) => (text: string) =>
  machine.write(RESULT, { ...JSON.parse(text), scannedAt: new Date(Date.now() + hours * 3_600_000) });

test.each([
  ['is old', RESULT, scannedIn(-3), 'stale'],
  ['is from the future', RESULT, scannedIn(3), 'stale'],
  ['predates a change to the installed file', MANAGED_FILE, () => machine.write(MANAGED_FILE, {}), 'stale'],
  ['is gone', RESULT, () => rmSync(machine.path(RESULT)), 'missing'],
  ['anyone could have written', RESULT, () => chmodSync(machine.path(RESULT), 0o666), 'missing'],
])('a result that %s vouches for nothing', async (_, file, spoil, state) => {
  const before = machine.read(file);
  onTestFinished(() => {
    machine.write(file, before);
    chmodSync(machine.path(file), 0o644);
  });
  spoil(before);
  expect(await read('intune')).toMatchObject({
    code: 1,
    json: {
      LockstepVerdict: 'unknown',
      LockstepResult: state,
      LockstepPolicyState: 'in-doubt',
      LockstepSandbox: 'unknown',
      LockstepReason: expect.stringContaining(state),
    },
  });
});

test("it follows the daemon's scans without naming anyone, and notices a killed daemon", async () => {
  const daemon = machine.startAgent(['daemon']);
  onTestFinished(() => daemon.stop().then(() => {}));
  await daemon.prints(/is installed/);
  expect((await read('prometheus')).stdout).toMatch(/verdict="compliant"\} 1\n[^]*daemon_running 1\n/);

  machine.write('/home/dev/.claude/remote-settings.json', { model: 'x' });
  machine.write(USER_FILE, {});
  const broken = await authority.reportWhere(({ locks }) => locks.sandbox.state === 'broken');
  expect((await read('jamf')).stdout).toMatch(/^<result>non-compliant: The sandbox lock is broken/);
  expect(machine.read(RESULT)).not.toMatch(/dev|remote/);

  rmSync(machine.path('/home/dev/.claude/remote-settings.json'));
  await authority.reportWhere(
    ({ locks, counter }) => counter > broken.counter && locks.sandbox.state === 'held',
  );
  await daemon.stop('SIGKILL');
  expect(await read('jamf')).toMatchObject({
    code: 1,
    stdout:
      '<result>unknown: The daemon is not running. For the fix, run as root: lockstep-agent doctor</result>\n',
  });
});
