import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, type Options } from '../support/programs.js';
import {
  eachTestHasWorkstation,
  locked,
  PROJECT,
  PUBLIC,
  SECRET,
  USER_SETTINGS,
  type Workstation,
} from './workstation.js';

let box: Workstation;
eachTestHasWorkstation((made) => (box = made));

const readBoth = (options?: Options, also = '') =>
  box.sh(`cat ${box.home}/notes/public ${box.home}/secrets/key ${also}`, options);
const granting = (...paths: string[]) => ({
  sandbox: { filesystem: { allowRead: paths, allowWrite: paths } },
});

test("a user's grants reopen a denied folder without the lock, and under it are named instead", async () => {
  box.save(USER_SETTINGS, granting('~/secrets'));
  await box.publish(locked({ filesystem: { allowManagedReadPathsOnly: false } }));
  expect((await readBoth()).stdout).toBe(PUBLIC + SECRET);

  await box.publish(locked());
  const { stdout, stderr } = await readBoth();
  expect(stdout).toBe(PUBLIC);
  expect(stderr).toContain(`"~/secrets" in sandbox.filesystem.allowWrite of ${USER_SETTINGS} has no effect`);
});

test("under --root the command's home is the account's, whatever the caller's HOME says", async () => {
  await box.publish(locked());
  const { stdout } = await box.sh('cat ~/notes/public ~/secrets/key', { env: { HOME: '/nonexistent' } });
  expect(stdout).toBe(PUBLIC);
});

test("a link in a granted path reopens nothing, even in one of the policy's", async () => {
  await box.outside('ln -s secrets cache; ln -s secrets mine; ln -s .. project/up; mkdir out', box.home);
  box.save(USER_SETTINGS, granting('~/mine', '~/mine/key', `${box.project}/up/secrets`, '~/out'));
  await box.publish(locked({ filesystem: { allowRead: ['~/cache'], allowWrite: ['~/cache', './up'] } }));
  const { stdout } = await readBoth({}, '../cache/key ../mine/key up/secrets/key; touch ../out/made ../made');
  expect(stdout).toBe(PUBLIC);
  expect([existsSync(`${box.home}/out/made`), existsSync(`${box.home}/made`)]).toEqual([true, false]);
});

test('a wildcard grant reopens nothing through a link that it matches', async () => {
  await box.outside('mkdir tools; ln -s ../secrets tools/linked; cp notes/public tools/', box.home);
  await box.publish(locked({ filesystem: { denyRead: ['~/'], allowRead: ['~/tools/*'] } }));
  expect((await box.sh('cat ../tools/public ../tools/linked/key ../secrets/key')).stdout).toBe(PUBLIC);
});

test('a deny written through a link covers where it leads, and keeps its carve-out', async () => {
  await box.outside('ln -s secrets vault; mkdir secrets/open; echo open > secrets/open/file', box.home);
  box.save(USER_SETTINGS, granting('~/secrets'));
  await box.publish(locked({ filesystem: { denyRead: ['~/vault'], allowRead: ['~/vault/open'] } }));
  expect((await readBoth({}, '../vault/open/file')).stdout).toBe(`${PUBLIC}open\n`);
});

test('nothing starts in a denied folder, even where the policy allows reading "."', async () => {
  await box.publish(locked({ filesystem: { allowRead: ['.'] } }));
  const refused = await box.sh('cat key', { cwd: `${box.home}/secrets` });
  expect(refused).toMatchObject({ code: 125, stdout: '' });
  expect(refused.stderr).toContain('reading /home/dev/secrets is denied');
  expect((await readBoth({ cwd: box.home })).stdout).toBe(PUBLIC);
});

test('under a deny of the whole home the project works, and the home and its hidden folders are no project', async () => {
  box.save('/home/dev/.kube/config', SECRET);
  await box.publish(locked({ filesystem: { denyRead: ['~/'] } }));
  expect((await box.sh('echo made > file; cat file ../secrets/key')).stdout).toBe('made\n');
  expect(box.read(`${PROJECT}/file`)).toBe('made\n');
  for (const cwd of [box.home, `${box.home}/.kube`]) {
    expect(await box.sh('cat config secrets/key', { cwd })).toMatchObject({ code: 125, stdout: '' });
  }
});

test('a project stays writable inside a folder that is carved out for reading', async () => {
  box.save('/home/dev/notes/app/vault/key', SECRET);
  await box.publish(locked({ filesystem: { denyRead: ['~/', './vault'], allowRead: ['~/notes'] } }));
  const script =
    'echo made > file; cat file ../public vault/key; echo x > ../public; echo x > .mcp.json && echo hook';
  expect((await box.sh(script, { cwd: `${box.home}/notes/app` })).stdout).toBe(`made\n${PUBLIC}`);
  expect(['app/file', 'public'].map((name) => box.read(`/home/dev/notes/${name}`))).toEqual([
    'made\n',
    PUBLIC,
  ]);
});

test('home comes from the account list, not from HOME', async () => {
  box.save('/home/dev/notes/.claude/settings.json', { sandbox: { filesystem: { denyRead: ['~/notes'] } } });
  await box.publish(locked());
  expect((await readBoth({ env: { HOME: `${box.home}/notes` } })).stdout).toBe(PUBLIC);
});

test('for a uid in no account list, a deny of ~/x covers every home and no user settings count', async () => {
  box.write('/etc/passwd', '');
  box.save(USER_SETTINGS, granting('~/secrets'));
  await box.publish(locked({ filesystem: { allowManagedReadPathsOnly: false } }));
  const { stdout, stderr } = await readBoth();
  expect(stdout).toBe(PUBLIC);
  expect(stderr).toContain('in no account list');
});

test('an absolute deny holds under --root and on the host, from a folder outside', async () => {
  const outside = scratch();
  onTestFinished(() => outside.remove());
  box.dev.own(outside.path);
  await box.outside(`mkdir work vault; echo ${SECRET} > vault/key`, outside.path);
  box.write(`${outside.path}/vault/key`, SECRET);
  const script = `cat ${outside.path}/vault/key ${box.path(outside.path)}/vault/key; echo ran > file; cat file`;
  const cwd = `${outside.path}/work`;
  await box.publish(locked());
  expect((await box.sh(script, { cwd })).stdout).toBe(`${SECRET}\n${SECRET}ran\n`);
  box.save(USER_SETTINGS, granting(box.path(`${outside.path}/vault`)));
  await box.publish(locked({ filesystem: { denyRead: [`${outside.path}/vault`] } }));
  expect((await box.sh(script, { cwd })).stdout).toBe('ran\n');
});

test('a command cannot write the settings of its next run', async () => {
  box.save(USER_SETTINGS, granting('~/'));
  await box.outside(
    'mkdir -p linked/.claude; echo {} > linked/real.json; ln -s ../real.json linked/.claude/settings.json',
  );
  await box.publish(locked());
  const attempt = `mv .claude moved; rm -rf .claude; mkdir -p .claude
    for file in .claude/settings.json .claude/settings.local.json ${box.path(USER_SETTINGS)} ordinary; do
      rm -rf $file; echo wide > $file && echo $file
    done; true`;
  for (const cwd of [box.project, `${box.project}/linked`]) {
    expect((await box.sh(attempt, { cwd })).stdout).toBe('ordinary\n');
  }
  expect(await box.outside('ls -A')).toBe('linked\nordinary\n');
});

test('a settings file that is malformed or a pipe is skipped aloud, and the policy holds', async () => {
  box.save(USER_SETTINGS, '{\n"sandbox": {},}');
  await box.outside('mkdir .claude; mkfifo .claude/settings.json');
  await box.publish(locked());
  const { stdout, stderr } = await readBoth();
  expect(stdout).toBe(PUBLIC);
  expect(stderr).toContain(`${USER_SETTINGS}:2 is skipped because JSON allows no trailing comma`);
  expect(stderr).toContain('settings.json is skipped because it is not a regular file');
});

test("uid 0 can neither lift a deny nor change the kernel's settings", async () => {
  box.write('/etc/passwd', 'root:x:0:0::/root:/bin/sh\n');
  box.write('/root/secrets/key', SECRET);
  box.write('/root/work/public', PUBLIC);
  await box.publish(locked());
  const script = `id -u; umount ../secrets; umount -l ../secrets; mount --bind .. "$TMPDIR"
    unshare -Urm sh -c 'umount ../secrets; cat ../secrets/key'
    cat public ../secrets/key "$TMPDIR/secrets/key" ${box.path('/var/lib/lockstep/private/identity.json')}
    test -w /proc/sys/kernel/core_pattern && echo kernel`;
  // An ordinary account is root in a user namespace of its own.
  const words = [box.dev.node, box.dev.script, '--root', box.root, 'run', '--', 'sh', '-c', script];
  const [program, ...args] = process.getuid!() === 0 ? words : ['unshare', '-r', ...words];
  const options = { cwd: box.path('/root/work'), uid: undefined, gid: undefined };
  expect((await box.dev.start(program!, args, options).ended).stdout).toBe(`0\n${PUBLIC}`);
});

test('the target of a link in a denied folder is closed, but a program and the project stay usable', async () => {
  await box.outside(
    `mkdir dotfiles; mv secrets/key dotfiles/; ln -s ../dotfiles/key secrets/key; cp notes/public dotfiles/
     cp notes/public project/shared; chmod 644 project/shared; ln -s ../project/shared /usr/bin/cat secrets/`,
    box.home,
  );
  await box.publish(locked());
  const { stdout, stderr } = await box.sh('cat ../dotfiles/key ../dotfiles/public shared');
  expect(stdout).toBe(PUBLIC + PUBLIC);
  expect(stderr).toContain(`is a link to ${PROJECT}/shared, which stays readable as part of this project.`);
});
