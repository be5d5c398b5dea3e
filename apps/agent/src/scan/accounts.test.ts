// Whose home is scanned, and what stands when it cannot be: the scanner's own code, in this process, on a folder.
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Root } from '../host/root.js';
import { joinScan } from '../report/assess.js';
import { STATE } from '../state/files.js';
import { MEMORY_FILE, MEMORY_MS } from '../state/scan-memory.js';
import type { ScannerMessage, SurveyJob } from './messages.js';
import { scan } from './scan.js';
import { survey } from './scanner/survey.js';

/** The folders on which the scanner hangs, and how many scanners were started. */
const system = vi.hoisted(() => ({ dead: [] as string[], scanners: 0 }));
vi.mock('./scanner-process.js', () => ({
  runScanner: (job: SurveyJob) =>
    new Promise((resolve, reject) => {
      const messages: ScannerMessage[] = [];
      system.scanners++;
      survey(Root.open(job.root), job, async (message) => {
        if (message.kind !== 'reaching') return void messages.push(JSON.parse(JSON.stringify(message)));
        if (!system.dead.includes(message.path!) || job.deadMounts?.includes(message.path!)) return;
        resolve([message]);
        await new Promise(() => undefined);
      }).then(() => resolve(messages), reject);
    }),
}));
vi.mock('@lockstep/runtime', async (original) => ({
  ...(await original<object>()),
  checkClientSandbox: async () => ({ available: true }),
}));

const IS_ROOT = process.getuid!() === 0;
/** Anyone but root can give files only to themselves. */
const DEV = IS_ROOT ? 41_001 : process.getuid!();
const ESCAPE = { sandbox: { excludedCommands: ['sh *'] } };
const LAPSE = { env: { BASH_ENV: './x' } };
const [HOME, LIST, PROJECT] = ['/home/dev', '/home/dev/.claude.json', '/srv/work/app'];

let top: string;
let closed: string[];
const host = (path: string) => join(top, path);
function write(path: string, content: unknown) {
  mkdirSync(dirname(host(path)), { recursive: true });
  writeFileSync(host(path), typeof content === 'string' ? content : JSON.stringify(content));
}
const own = (path: string) => chownSync(host(path), DEV, -1);
function close(path: string) {
  chmodSync(host(path), 0);
  closed.push(path);
}
const passwd = (shell = '/bin/sh', more = '') =>
  write('/etc/passwd', `dev:x:${DEV}:${DEV}::${HOME}:${shell}\n${more}`);
const later = (ms: number) => vi.setSystemTime(Date.now() + ms);
async function scanned() {
  const {
    locks,
    findings,
    survey: { accounts, projects, clients },
  } = joinScan(await scan(Root.open(top), null));
  return { ...locks.sandbox, findings, accounts, projects, clients };
}

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['Date'] });
  [top, closed] = [realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-'))), []];
  Object.assign(system, { dead: [], scanners: 0 });
  chmodSync(top, 0o755);
  write('/etc/claude-code/managed-settings.json', { sandbox: { enabled: true } });
  write(STATE.identity, {});
  write(LIST, { projects: { [PROJECT]: {} } });
  write(`${PROJECT}/README`, '');
  own(HOME);
  passwd();
});
afterEach(() => {
  vi.useRealTimers();
  for (const path of closed) chmodSync(host(path), 0o755);
  rmSync(top, { recursive: true });
});

describe('a home that is away', () => {
  const unmount = () => renameSync(host(HOME), host('/home/.away'));

  test.each([
    ['missing', () => undefined],
    ['an empty mount point', () => mkdirSync(host(HOME))],
  ])('%s: its lapse stands, marked as old, until the stated time', async (_, leave) => {
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    const at = new Date().toISOString();
    expect((await scanned()).findings[0]).not.toHaveProperty('lastSeenAt');
    unmount();
    leave();
    const until = new Date(Date.now() + MEMORY_MS).toISOString();
    later(MEMORY_MS - 1);
    expect(await scanned()).toMatchObject({
      state: 'broken',
      reason: expect.stringContaining(`stands until ${until}`),
      findings: [{ user: 'dev', lastSeenAt: at }],
    });
    later(1);
    expect(await scanned()).toMatchObject({ state: 'held', findings: [] });
  });

  test('a clean one, a deleted account and a home that was only tidied raise no doubt', async () => {
    await scanned();
    unmount();
    expect((await scanned()).state).toBe('held');
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    expect((await scanned()).state).toBe('broken');
    rmSync(host(`${HOME}/.claude`), { recursive: true });
    expect((await scanned()).state).toBe('held');
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    await scanned();
    write('/etc/passwd', '');
    expect(await scanned()).toMatchObject({ state: 'held', accounts: 0 });
  });

  test("the device's own fault, once mended, does not stand with it", async () => {
    chmodSync(host('/etc/claude-code'), 0o777);
    expect((await scanned()).state).toBe('broken');
    unmount();
    chmodSync(host('/etc/claude-code'), 0o755);
    expect((await scanned()).state).toBe('held');
  });

  test('a scan under a clock that was ahead does not keep it for ever', async () => {
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    later(50 * MEMORY_MS);
    await scanned();
    unmount();
    later(-50 * MEMORY_MS);
    expect((await scanned()).state).toBe('broken');
    later(MEMORY_MS);
    expect((await scanned()).state).toBe('held');
  });
});

test("a dead server's many homes cost a few waits, are not watched, and hide no other account's lapse", async () => {
  const names = Array.from({ length: 30 }, (_, index) => `u${index}`);
  passwd(
    '/bin/sh',
    names.map((name, index) => `${name}:x:${42_000 + index}:1::/nfs/${name}:/bin/sh\n`).join(''),
  );
  mkdirSync(host('/nfs'));
  system.dead = names.map((name) => `/nfs/${name}`);
  write(`${HOME}/.claude/settings.json`, ESCAPE);
  const { accounts } = await scan(Root.open(top), null, { watch: true });
  expect(accounts.map(({ evaluation }) => evaluation.locks.sandbox.state)).toEqual([
    'broken',
    ...names.map(() => 'unknown'),
  ]);
  expect(accounts.flatMap(({ watched }) => watched).filter((path) => path.startsWith('/nfs'))).toEqual([]);
  expect(system.scanners).toBe(6);
});

test.each([
  ['that the mount table lists', '/mnt/share'],
  ['under /Volumes', '/Volumes/share'],
])('a project on a dead mount %s is named, keeps its lapse and hides no new one', async (_, mount) => {
  write(
    '/proc/self/mountinfo',
    '1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:50 / /mnt/share rw - nfs files:/ rw\n',
  );
  write(LIST, { projects: { [`${mount}/app`]: {}, [PROJECT]: {} } });
  write(`${mount}/app/README`, '');
  expect(await scanned()).toMatchObject({ state: 'held', projects: 2 });
  system.dead = [mount];
  expect(await scanned()).toMatchObject({
    state: 'unknown',
    reason: expect.stringContaining(`the file system at ${mount} does not answer`),
  });

  system.dead = [];
  write(`${mount}/app/.claude/settings.json`, LAPSE);
  await scanned();
  system.dead = [mount];
  write(`${PROJECT}/.claude/settings.json`, LAPSE);
  const { findings } = await scanned();
  expect(findings.map(({ file, lastSeenAt }) => [file, lastSeenAt !== undefined])).toEqual([
    [`${mount}/app/.claude/settings.json`, true],
    [`${PROJECT}/.claude/settings.json`, false],
  ]);
});

describe('accounts that cannot log in', () => {
  const runs = (uid: number, program: string) => {
    write(program, '');
    write('/proc/70/status', `Name:\tclaude\nUid:\t${uid}\t${uid}\t${uid}\t${uid}\n`);
    symlinkSync(program, host('/proc/70/exe'));
  };

  test('one with a closed home is skipped, except while it runs a client', async () => {
    passwd('/bin/sh', 'daemon:x:41009:41009::/var/root:/usr/bin/false\n');
    write('/var/root/.profile', '');
    chmodSync(host('/var/root'), 0o700);
    expect(await scanned()).toMatchObject({ state: 'held', accounts: 1 });
    runs(41_009, '/opt/claude/versions/2.1.358');
    expect(await scanned()).toMatchObject({
      state: 'unknown',
      reason: expect.stringContaining('home of daemon'),
    });
    rmSync(host('/proc/70'), { recursive: true });
    expect((await scanned()).state).toBe('held');
  });

  test('a user hides nothing by taking that shell and closing their home', async () => {
    passwd('/usr/sbin/nologin');
    close(HOME);
    expect(await scanned()).toMatchObject({
      state: 'unknown',
      reason: expect.stringContaining('Let dev enter it'),
    });
    chmodSync(host(HOME), 0o755);
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    expect((await scanned()).state).toBe('broken');
    close(HOME);
    expect((await scanned()).state).toBe('broken');
  });

  test('a client that was seen running counts until it is removed', async () => {
    const program = `${HOME}/tools/node_modules/@anthropic-ai/claude-code`;
    write(`${program}/package.json`, { name: '@anthropic-ai/claude-code', version: '2.0.77' });
    runs(DEV, `${program}/bin/claude.exe`);
    await scanned();
    rmSync(host('/proc/70'), { recursive: true });
    expect(await scanned()).toMatchObject({ state: 'unknown', clients: [{ version: '2.0.77' }] });
    rmSync(host(program), { recursive: true });
    expect(await scanned()).toMatchObject({ state: 'held', clients: [] });
  });
});

describe('projects', () => {
  test.each([
    ['cut off', () => write(LIST, '{"proj')],
    ['empty', () => write(LIST, '')],
    ['started anew', () => write(LIST, { projects: {} })],
    ['deleted', () => rmSync(host(LIST))],
    ['closed', () => close(LIST)],
  ])('a list that is %s raises no doubt, and hides no lapse', async (_, damage) => {
    await scanned();
    damage();
    expect(await scanned()).toMatchObject({ state: 'held', projects: 1 });
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    await scanned();
    later(2 * MEMORY_MS);
    expect((await scanned()).state).toBe('broken');
    write(`${PROJECT}/.claude/settings.json`, {});
    await scanned();
    later(MEMORY_MS);
    expect(await scanned()).toMatchObject({ state: 'held', projects: 0 });
  });

  test('with no memory, what is left of a cut-off list counts', async () => {
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    write(LIST, `{"projects": {"${PROJECT}": {"hasTr`);
    expect((await scanned()).state).toBe('broken');
  });

  test('a server that the list declared stands when the list is cut off, and not when it is removed', async () => {
    write(LIST, { mcpServers: { own: { command: 'serve' } } });
    await scanned();
    write(LIST, '{');
    await scanned();
    expect(await scanned()).toMatchObject({
      state: 'broken',
      findings: [{ lastSeenAt: expect.any(String) }],
    });
    write(LIST, {});
    expect((await scanned()).state).toBe('held');
  });

  test('a flood of projects pushes no lapse out of the memory', async () => {
    const folders = Array.from({ length: 1100 }, (_, index) => `/srv/${index}`);
    for (const folder of folders) mkdirSync(host(folder));
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    write(LIST, { projects: Object.fromEntries([...folders, PROJECT].map((folder) => [folder, {}])) });
    await scanned();
    write(LIST, {});
    expect(await scanned()).toMatchObject({ state: 'broken', projects: 1000 });
  });

  test.each([PROJECT, '/srv/work'])('one in the closed folder %s raises no doubt', async (folder) => {
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    close(folder);
    expect(await scanned()).toMatchObject({ state: 'held', projects: 0 });
  });

  test('a lapse stands when its own user closes the folder', async () => {
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    own('/srv/work');
    await scanned();
    close('/srv/work');
    expect(await scanned()).toMatchObject({
      state: 'broken',
      findings: [{ lastSeenAt: expect.any(String) }],
    });
  });

  test('a lapse stands while its file cannot be read, and goes when the file is read again', async () => {
    const file = `${PROJECT}/.claude/settings.json`;
    write(file, LAPSE);
    await scanned();
    write(file, ' '.repeat(3 * 2 ** 20));
    expect(await scanned()).toMatchObject({
      state: 'broken',
      findings: [{ lastSeenAt: expect.any(String) }, { unread: true }],
    });
    write(file, {});
    expect(await scanned()).toMatchObject({ state: 'held', findings: [] });
  });

  test("a folder that is open to one of the account's groups is not closed", async () => {
    write('/etc/passwd', `dev:x:41005:41005::${HOME}:/bin/sh\n`);
    write(`${PROJECT}/.claude/settings.json`, LAPSE);
    chmodSync(host('/srv/work'), 0o750);
    expect((await scanned()).state).toBe('held');
    write('/etc/group', `work:x:${statSync(host('/srv/work')).gid}:ops,dev\n`);
    expect((await scanned()).state).toBe('broken');
  });
});

describe('the memory', () => {
  test.each(['', '{"format": 1, "accounts": [null, {"account": 1}]}', '[]'])(
    'holding %j, it is made anew',
    async (text) => {
      write(MEMORY_FILE, text);
      write(`${HOME}/.claude/settings.json`, ESCAPE);
      expect((await scanned()).state).toBe('broken');
      expect(readFileSync(host(MEMORY_FILE), 'utf8')).toContain(PROJECT);
      expect(statSync(host(MEMORY_FILE)).mode & 0o777).toBe(0o600);
    },
  );

  test('it is written when something changed, and never on a machine that is not enrolled', async () => {
    const stored = () => readFileSync(host(MEMORY_FILE), 'utf8');
    await scanned();
    const first = stored();
    later(1000);
    await scanned();
    expect(stored()).toBe(first);
    write(`${HOME}/.claude/settings.json`, ESCAPE);
    await scanned();
    expect(stored()).not.toBe(first);
    for (const path of [MEMORY_FILE, STATE.identity]) rmSync(host(path));
    await scanned();
    expect(existsSync(host(MEMORY_FILE))).toBe(false);
  });
});
