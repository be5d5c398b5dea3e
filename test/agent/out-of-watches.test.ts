// The daemon in a user namespace of its own, whose limits on inotify are apart from the machine's.
import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { MANAGED_FILE } from '../support/device.js';
import { AGENT, run, start } from '../support/programs.js';
import { PROJECT, USER_FILE, workstation } from '../support/workstation.js';

const LIMIT = '/proc/sys/user/max_inotify_watches';

test('with no watches left the daemon says so and polls, and it stops polling when there are some', async () => {
  const machine = workstation();
  const authority = await machine.enrollUnder('none');
  const agent = [process.execPath, AGENT, '--root', machine.root];
  const limited = ['--user', '--map-root-user', 'sh', '-ec', `echo 0 > ${LIMIT}; exec "$@"`, 'sh'];
  const daemon = start('unshare', [...limited, ...agent, 'daemon']);
  onTestFinished(async () => {
    await daemon.stop();
    await machine.remove();
  });
  await daemon.prints(/No inotify watches are left.*fs\.inotify\.max_user_watches/);
  await daemon.prints(/is installed/);
  const watches = async () =>
    (await machine.agent(['doctor', '--json'])).json.checks.find(({ name }: any) => name === 'watches');
  expect(await watches()).toMatchObject({ state: 'failed', fix: expect.stringContaining('sysctl') });
  expect((await machine.agent(['status'])).stdout).toMatch(/Watches +No inotify watches are left/);

  rmSync(machine.path(MANAGED_FILE));
  await daemon.prints(/was deleted, and has been restored/);
  await authority.reportWhere(({ incidents }) => incidents.length > 0);
  machine.write(USER_FILE, { sandbox: { excludedCommands: ['curl *'] } });
  await authority.reportWhere(({ findings }) => findings.some(({ file }) => file === USER_FILE));
  const added = await machine.agent(['thread', 'add', '--project', machine.path(PROJECT), '--json']);
  expect(added.json).toMatchObject({ project: PROJECT });

  const inside = ['--user', '--preserve-credentials', '--target', `${daemon.child.pid}`];
  expect(await run('nsenter', [...inside, 'sh', '-c', `echo 1000 > ${LIMIT}`])).toMatchObject({ code: 0 });
  await daemon.prints(/polling has ended/);
  expect(await watches()).toBeUndefined();
  expect((await machine.status()).polling).toBeUndefined();
});
