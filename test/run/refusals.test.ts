import { chmodSync, existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { STATE_FOLDER } from '../support/device.js';
import { scratch, SYSTEM_PATH } from '../support/programs.js';
import {
  eachTestHasWorkstation,
  locked,
  PUBLIC,
  SECRET,
  USER_SETTINGS,
  type Workstation,
} from './workstation.js';

let box: Workstation;
eachTestHasWorkstation((made) => (box = made));

const READ = 'cat ../notes/public ../secrets/key';
/** Runs what it is given with no sandbox. It skips srt's relays, which would listen on the host. */
const UNCONFINED = `while [ "$1" != /bin/sh ]; do shift; done
entry=$(echo "$3" | grep -o '/[[:alnum:]/._-]*/run/entry') && exec sh "$entry"
exec "$@"`;

function program(inside: string, script: string) {
  box.write(inside, `#!/bin/sh\n${script}\n`);
  chmodSync(box.path(inside), 0o755);
  return box.path(inside);
}

test('with no verified policy nothing runs', async () => {
  const empty = scratch();
  onTestFinished(() => empty.remove());
  const attempt = async (root: string) => {
    const result = await box.dev.agent(['--root', root, 'run', '--json', '--', 'echo', '"ran"'], {
      cwd: box.project,
    }).ended;
    return [result.code, result.json.error?.code ?? result.json];
  };
  expect(await attempt(empty.path)).toEqual([125, 'not-enrolled']);
  expect(await attempt(box.root)).toEqual([125, 'no-policy']);
  await box.publish(locked());
  expect(await attempt(box.root)).toEqual([0, 'ran']);
  const state = `${STATE_FOLDER}/public/trust.json`;
  box.write(state, box.read(state).replaceAll('.ey', '.ez'));
  expect(await attempt(box.root)).toEqual([125, 'tampered-state']);
});

test.each([
  [{ enabledPlatforms: ['windows'] }, /unsandboxed: \w+ is not in sandbox.enabledPlatforms/],
  [{ enabled: false }, /unsandboxed: the policy test does not set sandbox.enabled/],
])('%j runs unsandboxed, and says so', async (sandbox, message) => {
  await box.publish(locked(sandbox));
  expect(await box.sh(READ)).toMatchObject({
    code: 0,
    stdout: PUBLIC + SECRET,
    stderr: expect.stringMatching(message),
  });
});

test.each([
  ['is missing', null, /cannot be found.*apt-get install bubblewrap/],
  [
    'fails',
    'echo "bwrap: No permissions to create new namespace" >&2; exit 1',
    /No permissions.*user namespaces/,
  ],
  ['confines nothing', UNCONFINED, /did not confine.*Reinstall/],
])('when bwrap %s, failIfUnavailable decides between 125 and a warning', async (_, script, message) => {
  const bwrapPath = script ? program('/opt/bwrap', script) : box.path('/opt/bwrap');
  const stderr = expect.stringMatching(message);
  await box.publish(locked({ bwrapPath }));
  expect(await box.sh(READ)).toMatchObject({ code: 125, stdout: '', stderr });
  await box.publish(locked({ bwrapPath, failIfUnavailable: false }));
  expect(await box.sh(READ)).toMatchObject({ code: 0, stdout: PUBLIC + SECRET, stderr });
});

test('a socat that is there but does not run makes the sandbox unavailable', async () => {
  const socatPath = program('/opt/socat', 'exec socat "$@"');
  await box.publish(locked({ socatPath }));
  expect((await box.sh(READ)).stdout).toBe(PUBLIC);
  program('/opt/socat', 'echo "socat: libwrap.so.0 is missing" >&2; exit 127');
  expect(await box.sh(READ)).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringMatching(/cannot start.*libwrap.*Reinstall/),
  });
});

test('a real limit on user namespaces is found by the canary and named', async () => {
  await box.publish(locked());
  const agent = `'${box.dev.node}' '${box.dev.script}' --root ${box.root} run -- echo ran`;
  // The limit belongs to the new user namespace alone.
  const script = `${agent} && echo 0 > /proc/sys/user/max_user_namespaces && ${agent}`;
  box.write('/work/file', '');
  const options = { cwd: box.path('/work'), uid: undefined, gid: undefined };
  expect(await box.dev.start('unshare', ['-r', 'sh', '-c', script], options).ended).toMatchObject({
    code: 125,
    stdout: 'ran\n',
    stderr: expect.stringContaining('sysctl -w user.max_user_namespaces'),
  });
});

test('settings that break the sandbox never get the command out of it', async () => {
  await box.publish(locked({ failIfUnavailable: false }));
  expect((await box.sh(READ)).stdout).toBe(PUBLIC);
  box.save('/home/dev/project/.claude/settings.json', {
    sandbox: { filesystem: { denyRead: ['/usr', '/bin'] } },
  });
  expect(await box.sh(READ)).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringContaining('these settings'),
  });
});

test('programs and start-up files that a project plants run only as the command', async () => {
  const mark = `${box.home}/notes/escaped`;
  for (const name of ['bwrap', 'socat', 'rg', 'which', 'bash', 'sh', 'env', 'flock', 'rm', 'rmdir', 'git']) {
    program(`/home/dev/project/bin/${name}`, `echo ${name}; : > ${mark}`);
  }
  const planted = `${box.project}/bin/bash`;
  box.save(USER_SETTINGS, {
    sandbox: { bwrapPath: planted, socatPath: planted, ripgrep: { command: planted } },
  });
  await box.publish(locked());
  const env = { PATH: `${box.project}/bin:bin:${SYSTEM_PATH}`, BASH_ENV: planted, ENV: planted };
  expect((await box.start(['rg'], { env }).ended).stdout).toBe('rg\n');
  expect(existsSync(mark)).toBe(false);
});
