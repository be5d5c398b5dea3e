// What a user can put in their home folder must not hang or crash the scan, or make it read for them.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { MEMORY_FILE } from '../../apps/agent/src/state/scan-memory.js';
import { statesOf, USER_FILE, workstation } from '../support/workstation.js';

const machine = workstation();
const ESCAPE = { sandbox: { excludedCommands: ['sh *'] } };
const file = machine.path(USER_FILE);

beforeAll(async () => {
  await machine.enrollUnder('none');
  // Shows in each result that the account after the hostile one was still scanned.
  machine.write('/home/ops/.claude/settings.json', {
    sandbox: { network: { allowedDomains: ['ops.test'] } },
  });
});
beforeEach(() => {
  rmSync(machine.path(MEMORY_FILE), { force: true });
  rmSync(machine.path('/home/dev'), { recursive: true });
  mkdirSync(machine.path('/home/dev/.claude'), { recursive: true });
});
afterAll(() => machine.remove());

async function scanned() {
  const { json, stdout } = await machine.agent(['status', '--json']);
  expect(json.findings).toContainEqual(expect.objectContaining({ user: 'ops', value: 'ops.test' }));
  return { ...json, stdout, sandbox: statesOf(json).sandbox };
}

test.each([
  ['a FIFO', /not a regular file/, () => execFileSync('mkfifo', [file])],
  ['a link to a device', /leads out/, () => symlinkSync('/dev/zero', file)],
  ['a link loop', /loop/, () => symlinkSync('settings.json', file)],
  ['a link into /proc', /\/proc/, () => symlinkSync('/proc/self/cwd/x', file)],
  [
    'a 1 GB file',
    /larger than/,
    () => {
      machine.write(USER_FILE, '{}');
      truncateSync(file, 2 ** 30);
    },
  ],
  [
    'a FIFO for a project list',
    /not a regular file/,
    () => execFileSync('mkfifo', [machine.path('/home/dev/.claude.json')]),
  ],
])('%s leaves the locks unknown', async (_, why, plant) => {
  plant();
  expect(await scanned()).toMatchObject({
    verdict: 'unknown',
    locks: {
      sandbox: { state: 'unknown', reason: expect.stringMatching(why) },
      failIfUnavailable: { state: 'held' },
    },
  });
});

test('a linked settings file is read, unless its user could not read it', async () => {
  machine.write('/etc/vault/settings.json', { sandbox: { excludedCommands: ['canary *'] } });
  symlinkSync('../../../etc/vault/settings.json', file);
  for (const [path, mode, was] of [
    ['/etc/vault/settings.json', 0o600, 0o644],
    ['/etc/vault', 0o700, 0o755],
  ] as const) {
    chmodSync(machine.path(path), mode);
    expect(await scanned()).toMatchObject({
      sandbox: 'unknown',
      stdout: expect.not.stringContaining('canary'),
    });
    chmodSync(machine.path(path), was);
  }
  // Last, because what a scan has once read stands while the file is closed.
  expect(await scanned()).toMatchObject({ sandbox: 'broken', stdout: expect.stringContaining('canary') });
});

test('deep nesting hides nothing', async () => {
  const deep = '['.repeat(500_000) + ']'.repeat(500_000);
  machine.write(USER_FILE, `{"x": ${deep}, "sandbox": ${JSON.stringify(ESCAPE.sandbox)}}`);
  machine.write('/home/dev/.claude.json', `{"projects": {"/home/dev": ${deep}}}`);
  expect((await scanned()).sandbox).toBe('broken');
});

test('control characters in names stay text', async () => {
  const project = '/home/dev/\u001b[2Jp\nq';
  machine.write('/home/dev/.claude.json', {
    projects: { [project]: {}, '/nul\u0000': {}, ['/a'.repeat(2000)]: {}, relative: {} },
  });
  machine.write(`${project}/.claude/settings.json`, {
    env: { BASH_ENV: 'x' },
    sandbox: { '\u009b\u202e': 1 },
  });
  expect((await scanned()).findings[0].file).toBe(`${project}/.claude/settings.json`);
  const { stdout } = await machine.agent(['status', '--all']);
  expect(stdout).toContain('\\u001b[2Jp\\u000aq');
  expect(stdout).toMatch(/^[\n -~]*$/);
});

test('a 50 MB list of 10,000 projects is read to its end', async () => {
  const folders = Array.from({ length: 10_000 }, (_, index) => `/home/dev/${index}`);
  for (const folder of folders) mkdirSync(machine.path(folder));
  machine.write(`${folders.at(-1)}/.claude/settings.json`, { env: { BASH_ENV: 'x' } });
  const entry = { history: 'x'.repeat(5000) };
  machine.write('/home/dev/.claude.json', {
    projects: Object.fromEntries(folders.map((folder) => [folder, entry])),
  });
  expect(await scanned()).toMatchObject({ sandbox: 'broken', projects: 10_000 });
});

test('a flood of findings is cut to fit a report, and what breaks a lock survives', async () => {
  const folders = Array.from({ length: 40 }, (_, index) => `/home/dev/${index}`);
  for (const [at, folder] of folders.entries()) {
    const allowedDomains = Array.from({ length: 50 }, (_, index) => `${'h'.repeat(60)}.${at}.${index}.test`);
    machine.write(`${folder}/.claude/settings.json`, { sandbox: { network: { allowedDomains } } });
  }
  machine.write(`${folders.at(-1)}/.claude/settings.local.json`, { env: { BASH_ENV: 'x' } });
  machine.write('/home/dev/.claude.json', {
    projects: Object.fromEntries(folders.map((folder) => [folder, {}])),
  });
  const { findings, omittedFindings } = await scanned();
  expect(findings[0]).toMatchObject({ key: 'env.BASH_ENV', lock: 'sandbox' });
  expect(omittedFindings).toBe(1001);
});
