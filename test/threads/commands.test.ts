// The built agent's `thread` commands. Under root the developer is another account; otherwise it owns `--root`.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { developer } from '../support/developer.js';
import { scratchDevice, STATE_FOLDER } from '../support/device.js';
import { GITHUB_HOST } from '../support/forge.js';
import { SYSTEM_PATH } from '../support/programs.js';
import { workstation } from '../support/workstation.js';
import { git, makeRepository } from './repository.fixture.js';

const [APP, TREE] = ['/home/dev/app', '/home/dev/tree'];
const REQUESTS = `${STATE_FOLDER}/spool/requests`;
const isRoot = process.getuid!() === 0;
const dev = developer();
const machine = workstation(dev.uid);

const start = (args: string[], cwd = '/') =>
  dev.agent(['--root', machine.root, ...args], { cwd: machine.path(cwd) });
const asDev = async (...args: string[]) => (await start(['thread', ...args, '--json']).ended).json;
const asRoot = async (...args: string[]) => (await machine.agent(['thread', ...args, '--json'])).json;
const onBranch = (threads: any[], name: string) => threads.find(({ branch }) => branch === name);

beforeAll(async () => {
  makeRepository(machine.path(APP));
  git(machine.path(APP), 'worktree', 'add', '-b', 'x', machine.path(TREE));
  dev.own(machine.path('/home/dev'));
  await machine.enrollUnder('standard');
});
afterAll(async () => {
  await machine.remove();
  dev.remove();
});

test("with no daemon an ordinary account's request waits for the next sync, and paths are inside paths", async () => {
  const added = await asDev('add', '--project', APP, '--worktree', TREE, '--branch', 'x');
  expect(added.queued).toBe(isRoot ? true : undefined);
  await machine.agent(['sync']);
  const place = {
    project: APP,
    worktree: TREE,
    branch: 'x',
    checkout: TREE,
    repository: `${GITHUB_HOST}/acme/app`,
  };
  expect(await asDev('list')).toMatchObject([
    { ...place, pullRequest: null, settledAt: null, owner: dev.uid },
  ]);
});

test('with a daemon each command is answered', async () => {
  const daemon = machine.startAgent(['daemon'], { env: { LOCKSTEP_TRACE: '1' } });
  try {
    await daemon.prints(/"trigger":"start"/);
    const { id, ...added } = await asDev(
      'add',
      '--project',
      APP,
      '--worktree',
      '/home/dev/gone',
      '--branch',
      'y',
    );
    expect(added).toMatchObject({ state: 'open', owner: dev.uid });
    expect(await asDev('snooze', id, '--for', '2h')).toMatchObject({ state: 'snoozed' });
    expect(await asDev('pin', id.slice(0, 8))).toMatchObject({ state: 'pinned' });
    expect(await asDev('sweep')).toMatchObject({ swept: 2, settled: [] });
    expect(await asDev('archive', id)).toMatchObject({ state: 'archived', checkout: APP });
    expect(await asDev('settle', 'f'.repeat(20))).toMatchObject({ error: { code: 'not-found' } });
  } finally {
    await daemon.stop();
  }
});

test("git runs as the project's owner and never as root, and starts nothing from the repository", async () => {
  const [shims, calls, ran] = ['/shims', '/shims/calls', '/shims/ran'].map(machine.path) as [
    string,
    string,
    string,
  ];
  mkdirSync(shims);
  chmodSync(shims, 0o777);
  writeFileSync(calls, '');
  chmodSync(calls, 0o666);
  const real = execFileSync('sh', ['-c', 'command -v git'], {
    env: { PATH: SYSTEM_PATH },
    encoding: 'utf8',
  }).trim();
  writeFileSync(`${shims}/git`, `#!/bin/sh\necho "$(id -u) $*" >>${calls}\nexec ${real} "$@"\n`, {
    mode: 0o755,
  });
  writeFileSync(`${shims}/trap`, `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
  makeRepository(machine.path('/srv/app'));
  for (const key of ['core.fsmonitor', 'core.pager', 'pager.remote', 'core.sshCommand', 'credential.helper'])
    git(machine.path('/srv/app'), 'config', key, `${shims}/trap`);

  const [own, given] = [
    await asRoot('add', '--project', '/srv/app', '--branch', 'roots'),
    await asRoot('add', '--project', APP, '--branch', 'given'),
  ];
  expect([own.owner, given.owner]).toEqual([process.getuid!(), dev.uid]);
  await machine.agent(['thread', 'sweep'], { env: { PATH: `${shims}:${SYSTEM_PATH}` } });
  const uidsIn = (folder: string) =>
    new Set(
      readFileSync(calls, 'utf8')
        .split('\n')
        .filter((line) => line.includes(`${machine.path(folder)} `))
        .map(parseFloat),
    );
  expect([uidsIn(APP), uidsIn('/srv/app')]).toEqual([
    new Set([dev.uid]),
    new Set([isRoot ? 65_534 : dev.uid]),
  ]);
  expect(onBranch(await asRoot('list'), 'roots').repository).toBe(`${GITHUB_HOST}/acme/app`);
  expect(onBranch(await asDev('list'), 'roots') === undefined).toBe(isRoot);
  expect(existsSync(ran)).toBe(false);
  git(machine.path('/srv/app'), 'status');
  expect(existsSync(ran)).toBe(true);
});

test('run marks its thread as running and active, and its command cannot reach the spool', async () => {
  const before = onBranch(await asDev('list'), 'x');
  machine.write('/home/dev/.claude/settings.json', { sandbox: { filesystem: { allowWrite: [REQUESTS] } } });
  const script = `touch here && echo wrote; touch ${machine.path(REQUESTS)}/a 2>&1 || echo closed; exec sleep 600`;
  const running = start(['run', '--', 'sh', '-c', script], TREE);
  try {
    expect((await running.prints(/wrote[^]*closed/))[0]).toContain('Read-only');
    await asRoot('sweep');
    expect((await asDev('list')).map(({ state }: any) => state).slice(0, 3)).toEqual([
      'running',
      'archived',
      'open',
    ]);
  } finally {
    await running.stop();
  }
  expect(readdirSync(machine.path(REQUESTS))).toHaveLength(1);
  await asRoot('sweep');
  const after = onBranch(await asDev('list'), 'x');
  expect([after.state, after.activeAt > before.activeAt]).toEqual(['open', true]);
});

test("the scan covers a thread's checkout, by the workers' choice of it", async () => {
  const widening = { sandbox: { network: { allowedDomains: ['other.test'] } } };
  for (const folder of [APP, TREE]) machine.write(`${folder}/.claude/settings.local.json`, widening);
  await asRoot('settle', onBranch(await asRoot('list'), 'given').id);
  const scanned = async () =>
    (await machine.status()).findings
      .map(({ file }: any) => file)
      .filter((file: string) => file.includes('.local'));
  expect(await scanned()).toEqual([`${TREE}/.claude/settings.local.json`]);
  rmSync(machine.path(`${TREE}/.git`));
  expect(await scanned()).toEqual([`${APP}/.claude/settings.local.json`]);
});

test('root needs no enrolment, and can follow a worktree in a folder that only it can enter', async () => {
  const closed = scratchDevice();
  onTestFinished(() => closed.remove());
  chmodSync(closed.root, 0o700);
  makeRepository(closed.path('/app'));
  git(closed.path('/app'), 'worktree', 'add', '-b', 'x', closed.path('/tree'));
  await closed.agent(['thread', 'add'], { cwd: closed.path('/tree') });
  await closed.agent(['thread', 'add', '--project', '/app', '--worktree', '/gone', '--branch', 'y']);
  expect((await closed.agent(['thread', 'sweep', '--json'])).json.warnings).toEqual([]);
  const repository = `${GITHUB_HOST}/acme/app`;
  expect((await closed.agent(['thread', 'list', '--json'])).json).toMatchObject([
    { project: '/app', branch: 'x', checkout: '/tree', repository },
    { checkout: '/app', repository },
  ]);
});

test('bad input is refused with its cause', async () => {
  const results = await Promise.all([
    asRoot('add', '--project', '/absent'),
    asRoot('add', '--project', APP, '--branch', 'a..b'),
    asRoot('snooze', 'abc', '--for', 'soon'),
  ]);
  expect(results.map(({ error }) => error.message)).toEqual([
    expect.stringContaining('/absent is not a folder'),
    expect.stringContaining('no branch of that name'),
    expect.stringContaining('as in 3d'),
  ]);
});
