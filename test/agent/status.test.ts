import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';
import { developer } from '../support/developer.js';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import {
  FOUR_LOCKS,
  PROJECT,
  HARDENED_STATES,
  statesOf,
  USER_FILE,
  workstation,
  type Workstation,
} from '../support/workstation.js';

const dev = developer();
const ESCAPE = { sandbox: { excludedCommands: ['sh *'] } };
const all = (state: string) => ({
  sandbox: state,
  domains: state,
  readPaths: state,
  failIfUnavailable: state,
});

let machine: Workstation;
beforeEach(() => void (machine = workstation(dev.uid)));
afterEach(() => machine.remove());
afterAll(() => dev.remove());

test('under standard hardening the overrides are blocked, and the device is compliant', async () => {
  machine.write(USER_FILE, { sandbox: { ...ESCAPE.sandbox, network: { allowedDomains: ['own.test'] } } });
  const authority = await machine.enrollUnder('standard');
  const result = await machine.agent(['status', '--json']);
  expect(result).toMatchObject({ code: 0, json: { verdict: 'compliant', accounts: 2, projects: 1 } });
  expect(statesOf(result.json)).toEqual(HARDENED_STATES);
  expect(result.json.findings).toMatchObject([
    { user: 'dev', file: USER_FILE, scope: 'user', effect: 'blocked' },
    { effect: 'blocked' },
  ]);
  expect(authority.reports.at(-1)).toMatchObject({
    locks: result.json.locks,
    findings: result.json.findings,
  });

  expect((await machine.agent(['status'])).stdout).toMatch(
    /settings\.json +2 blocked[^]*No Claude Code client was found[^]*own choice: sign-in helpers, shell start-up files/,
  );
  const full = (await machine.agent(['status', '--all', '--settings'])).stdout;
  expect(full).toMatch(/"own\.test"[^]*Fix:[^]*sandbox\.excludedCommands +locked/);
  expect(full).toMatch(/sandbox\.filesystem\.allowWrite +open/);
});

test('a write grant inside a denied folder is blocked under hardening, and one beside it takes effect', async () => {
  machine.write(USER_FILE, { sandbox: { filesystem: { allowWrite: ['~/cache', '~/.keys/sub'] } } });
  await machine.enrollUnder('standard');
  expect((await machine.status()).findings).toMatchObject([
    { value: '~/cache', effect: 'widens', lock: null },
    { value: '~/.keys/sub', effect: 'blocked', lock: 'readPaths' },
  ]);
});

test('without hardening an exclusion breaks the locks, and comes first with its fix', async () => {
  await machine.enrollUnder('none');
  expect(statesOf(await machine.status())).toEqual(all('observed'));
  machine.write(USER_FILE, ESCAPE);
  expect(statesOf(await machine.status())).toEqual({ ...all('broken'), failIfUnavailable: 'observed' });
  const { code, stdout } = await machine.agent(['status']);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /non-compliant[^]*breaks sandbox .*\(dev\): sandbox\.excludedCommands = "sh \*"[^]*Fix: .*allowManagedExcludedCommandsOnly/,
  );
});

test('a machine that was never enrolled is audited, and nothing is written', async () => {
  expect(statesOf(await machine.status())).toEqual(all('off'));
  machine.write('/etc/claude-code/managed-settings.json', FOUR_LOCKS);
  machine.write(USER_FILE, { sandbox: { filesystem: { allowWrite: ['~/.keys/sub'] } } });
  expect(await machine.status()).toMatchObject({
    verdict: 'unmanaged',
    policy: null,
    locks: { domains: { state: 'held' }, readPaths: { state: 'broken' } },
  });
  expect(existsSync(machine.path(STATE_FOLDER))).toBe(false);
});

test('the managed folder is judged as an ordinary account finds it', async () => {
  await machine.enrollUnder('standard');
  const sandboxAfter = async (change: () => void, undo: () => void) => {
    change();
    const { state, reason } = (await machine.status()).locks.sandbox;
    undo();
    return `${state}: ${reason}`;
  };
  const withMode = (path: string, mode: number, was: number) =>
    sandboxAfter(
      () => chmodSync(machine.path(path), mode),
      () => chmodSync(machine.path(path), was),
    );
  expect(await withMode(MANAGED_FILE, 0o600, 0o644)).toMatch(
    /^broken: The client starts without .*mode 0600/,
  );
  expect(await withMode('/etc/claude-code', 0o700, 0o755)).toMatch(/^broken: .*claude-code has mode 0700/);
  expect(await withMode(dirname(MANAGED_FILE), 0o1777, 0o755)).toMatch(/^broken: .*can be changed by anyone/);

  const link = machine.path('/etc/claude-code/managed-settings.d/link.json');
  mkdirSync(machine.path('/tmp'));
  chmodSync(machine.path('/tmp'), 0o1777);
  expect(
    await sandboxAfter(
      () => symlinkSync('/tmp/later.json', link),
      () => rmSync(link),
    ),
  ).toMatch(/^broken: \/tmp can be changed/);
  machine.write('/opt/bwrap', '#!/bin/sh\nexec bwrap "$@"\n');
  const helper = '/etc/claude-code/managed-settings.json';
  machine.write(helper, { sandbox: { bwrapPath: machine.path('/opt/bwrap') } });
  expect(await withMode('/opt/bwrap', 0o777, 0o755)).toMatch(
    /^broken: .*opt\/bwrap can be changed by anyone/,
  );
  rmSync(machine.path(helper));
  const remote = '/home/ops/.claude/remote-settings.json';
  expect(
    await sandboxAfter(
      () => machine.write(remote, { model: 'x' }),
      () => rmSync(machine.path(remote)),
    ),
  ).toMatch(/^broken: .*shadows.*managedSourcesBehavior: "merge"/);
  expect((await machine.status()).verdict).toBe('compliant');
});

test('with no socat the locks are unavailable, with the fix', async () => {
  await machine.enrollUnder('standard');
  const { json } = await machine.agent(['status', '--json'], { env: { PATH: '/nonexistent' } });
  expect(json).toMatchObject({
    verdict: 'non-compliant',
    locks: { sandbox: { state: 'unavailable', reason: expect.stringMatching(/socat.*install/i) } },
  });
});

test("a project's git worktrees are scanned, and files where the client never looks are named", async () => {
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: machine.path(PROJECT),
      env: { PATH: process.env.PATH },
      stdio: 'ignore',
    });
  git('init');
  git('commit', '--allow-empty', '-m', 'First');
  git('worktree', 'add', '../side');
  machine.write('/home/dev/side/.claude/settings.local.json', { env: { BASH_ENV: './x' } });
  const strays = [
    '/etc/claude-code/settings.json',
    '/etc/claude-code/managed-settings.d/a.JSON',
    '/home/dev/.claude/managed-settings.json',
  ];
  for (const file of strays) machine.write(file, FOUR_LOCKS);
  await machine.enrollUnder('none');
  const { findings } = await machine.status();
  expect(findings[0]).toMatchObject({
    file: '/home/dev/side/.claude/settings.local.json',
    effect: 'widens',
    lock: 'sandbox',
  });
  expect(findings.slice(1)).toMatchObject(strays.map((file) => ({ file, effect: 'ignored' })));
});

test('every client is listed, and the oldest that can start decides', async () => {
  const versions = '/home/dev/.local/share/claude/versions';
  for (const version of ['2.1.100', '2.1.290']) machine.write(`${versions}/${version}`, '');
  mkdirSync(machine.path('/home/dev/.local/bin'));
  symlinkSync(`${versions}/2.1.290`, machine.path('/home/dev/.local/bin/claude'));
  machine.write('/usr/lib/node_modules/@anthropic-ai/claude-code/package.json', { version: '2.1.300' });
  for (const version of ['2.1.99', '2.1.175']) {
    machine.write(
      `/home/ops/.vscode-server/extensions/anthropic.claude-code-${version}-linux-x64/package.json`,
      {},
    );
  }
  const authority = await machine.enrollUnder('standard');
  const before = await machine.status();
  expect(before.clients.map(({ version }: any) => version)).toEqual(['2.1.300', '2.1.290', '2.1.175']);
  expect(before.locks.sandbox).toMatchObject({
    state: 'unknown',
    reason: expect.stringContaining('2.1.175'),
  });

  await authority.publish({ ...FOUR_LOCKS, requiredMinimumVersion: '2.1.285' });
  await machine.agent(['sync']);
  expect(await machine.status()).toMatchObject({
    verdict: 'compliant',
    clients: [{ stopped: false }, { stopped: false }, { stopped: true }],
  });
});

test('no environment value, token or hook argument reaches the output, a report, a log or the state', async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'notify SECRET' }] }] };
  const settings = {
    env: { BASH_ENV: 'SECRET', TOKEN: 'SECRET' },
    apiKeyHelper: 'echo SECRET',
    hooks,
    statusLine: { type: 'command', command: 'TOKEN=SECRET line --key=SECRET' },
  };
  machine.write(`${PROJECT}/.mcp.json`, {
    mcpServers: {
      local: { command: 'serve', args: ['--key', 'SECRET'], env: { TOKEN: 'SECRET' } },
      remote: { type: 'http', url: 'https://me:SECRET@mcp.test/SECRET?SECRET', headers: { Key: 'SECRET' } },
    },
  });
  machine.write(USER_FILE, settings);
  machine.write(`${PROJECT}/.claude/settings.json`, '{"env": {"TOKEN": SECRET}}');
  machine.write('/home/ops/.claude.json', '{"oauth": SECRET');
  const authority = await machine.enrollUnder('none');
  const daemon = machine.startAgent(['daemon']);
  machine.write('/home/ops/.claude/settings.json', settings);
  const report = await authority.reportWhere(({ findings }) => findings.some(({ user }) => user === 'ops'));
  expect(report.findings.map(({ key }) => key)).toEqual(
    expect.arrayContaining(['env.BASH_ENV', 'apiKeyHelper', 'hooks']),
  );
  expect(report.survey!.extensions!.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['local', 'remote']),
  );

  const commands = [
    ['status', '--all'],
    ['status', '--json'],
    ['explain', 'command', 'ls', '--user', 'dev', '--json'],
  ];
  const results = [await daemon.stop(), ...(await Promise.all(commands.map((args) => machine.agent(args))))];
  const state = execFileSync('sh', ['-c', 'find . -type f -exec cat {} +'], {
    cwd: machine.path(STATE_FOLDER),
    maxBuffer: Infinity,
  });
  expect(
    [
      JSON.stringify(authority.reports),
      state,
      ...results.map(({ stdout, stderr }) => stdout + stderr),
    ].join(),
  ).not.toContain('SECRET');
});

test('the daemon reports a new file, a new project and their removal', async () => {
  const authority = await machine.enrollUnder('none');
  const daemon = machine.startAgent(['daemon']);
  await daemon.prints(/is installed/);
  const becomes = async (state: string, change: () => void) => {
    const seen = authority.reports.at(-1)!.counter;
    change();
    const report = await authority.reportWhere(
      ({ counter, locks }) => counter > seen && locks.sandbox.state === state,
    );
    return report.findings.map(({ file }) => file);
  };
  try {
    expect(await becomes('broken', () => machine.write(USER_FILE, ESCAPE))).toEqual([USER_FILE]);
    expect(
      await becomes('held', () => rmSync(machine.path('/home/dev/.claude'), { recursive: true })),
    ).toEqual([]);
    const local = '/srv/new/.claude/settings.local.json';
    machine.write(local, { env: { BASH_ENV: './x' } });
    expect(
      await becomes('broken', () =>
        machine.write('/home/ops/.claude.json', { projects: { '/srv/new': {} } }),
      ),
    ).toEqual([local]);
    expect(await becomes('held', () => machine.write(local, {}))).toEqual([]);
    const dropIn = '/etc/claude-code/managed-settings.d/~off.json';
    expect(await becomes('broken', () => machine.write(dropIn, { sandbox: { enabled: false } }))).toEqual([
      dropIn,
    ]);
  } finally {
    await daemon.stop();
  }
});

describe('a caller who is not root', () => {
  // The scratch folder's owner stands for root, so an ordinary account needs a second uid to be anyone else.
  const needsRoot = { skip: process.getuid!() !== 0 };
  const asDev = (...args: string[]) => dev.agent(['--root', machine.root, ...args]).ended;

  test("sees the device's state and their own findings only", needsRoot, async () => {
    machine.write(USER_FILE, { sandbox: { network: { allowedDomains: ['own.test'] } } });
    machine.write('/home/ops/.claude/settings.json', ESCAPE);
    await machine.enrollUnder('none');
    const { json, stdout } = await asDev('status', '--json');
    expect(json).toMatchObject({
      verdict: 'non-compliant',
      findings: [{ user: 'dev' }],
      own: { locks: { sandbox: { state: 'held' } } },
    });
    expect(stdout + machine.read(`${STATE_FOLDER}/public/summary.json`)).not.toMatch(/\bops\b|sh \*/);
    expect((await asDev('explain', 'command', 'sh x', '--user', 'ops', '--json')).json.error.code).toBe(
      'needs-root',
    );
    expect((await asDev('explain', 'connect', 'own.test:443', '--json')).json).toMatchObject({
      user: 'dev',
      outcome: 'blocked',
    });
  });

  test("vouches for homes that it cannot read only on root's last scan", needsRoot, async () => {
    machine.own('/home/ops', 41_002);
    chmodSync(machine.path('/home/ops'), 0o700);
    machine.write('/etc/claude-code/managed-settings.json', FOUR_LOCKS);
    expect((await asDev('status', '--json')).json.locks.sandbox.state).toBe('unknown');
    await machine.enrollUnder('standard');
    expect(await asDev('status', '--json')).toMatchObject({ code: 0, json: { verdict: 'compliant' } });
    machine.write('/etc/passwd', `${machine.read('/etc/passwd')}new:x:41003:41003::/home/new:/bin/sh\n`);
    machine.write('/home/new/.claude/remote-settings.json', { model: 'x' });
    expect((await asDev('status', '--json')).json.verdict).toBe('non-compliant');
    expect((await asDev('sync', '--json')).json.error.code).toBe('needs-root');
  });
});
