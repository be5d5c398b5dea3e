// A scan that reuses earlier results against one that reads everything: the scanner's own code, in this process.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Root } from '../host/root.js';
import { assess } from '../report/assess.js';
import { SESSIONS_FILE } from '../state/client-sessions.js';
import { STATE } from '../state/files.js';
import type { ReuseMode, ScannerMessage, SurveyJob } from './messages.js';
import { scan } from './scan.js';
import { survey } from './scanner/survey.js';
import { checkList } from './scanner/watch-list.js';

const MANAGED = '/etc/claude-code/managed-settings.d/zz-lockstep.json';
const system = vi.hoisted(() => ({
  opened: [] as string[],
  settings: {},
  hasCodex: false,
  aroundRead: undefined as ((path: string) => void) | undefined,
}));
vi.mock('./scanner-process.js', () => ({
  async runScanner(job: SurveyJob) {
    const messages: ScannerMessage[] = [];
    const { settings, hasCodex } = system;
    const optional = { ...job.optional, settings, targets: hasCodex ? ['codex' as const] : [] };
    await survey(
      Root.open(job.root),
      { ...job, optional, policy: { settings, file: MANAGED } },
      async (message) => {
        if (message.kind !== 'reaching') messages.push(JSON.parse(JSON.stringify(message)));
      },
    );
    return messages;
  },
}));
vi.mock('../host/small-file.js', async (original) => {
  const real = await original<typeof import('../host/small-file.js')>();
  const readSmallFile: typeof real.readSmallFile = (path, ...rest) => {
    system.opened.push(path);
    system.aroundRead?.(path);
    const file = real.readSmallFile(path, ...rest);
    system.aroundRead?.(path);
    return file;
  };
  return { ...real, readSmallFile };
});
vi.mock('@lockstep/runtime', async (original) => ({
  ...(await original<object>()),
  checkClientSandbox: async () => ({ available: true }),
}));

const USERS = ['one', 'two'];
const PROJECTS = ['a', 'b', 'c'];
const LAPSE = { env: { BASH_ENV: './x' } };

let top: string;
const host = (path: string) => join(top, path);
function write(path: string, content: unknown) {
  fs.mkdirSync(dirname(host(path)), { recursive: true });
  fs.writeFileSync(host(path), typeof content === 'string' ? content : JSON.stringify(content));
}
const remove = (path: string) => fs.rmSync(host(path), { recursive: true, force: true });
function link(path: string, target: string) {
  remove(path);
  fs.mkdirSync(dirname(host(path)), { recursive: true });
  fs.symlinkSync(target, host(path));
}
function install(denyRead: string[]) {
  const network = { allowedDomains: ['a.test'], allowManagedDomainsOnly: true };
  system.settings = { sandbox: { enabled: true, network, filesystem: { denyRead } } };
  write(MANAGED, system.settings);
}
const listOf = (user: string, names: string[], entry: object = {}, more: object = {}) => ({
  ...more,
  projects: Object.fromEntries(names.map((name) => [`/home/${user}/${name}`, entry])),
});

function setUp() {
  for (const name of fs.readdirSync(top)) remove(name);
  const lines = USERS.map((name, at) => `${name}:x:${41_001 + at}:100::/home/${name}:/bin/sh\n`);
  write('/etc/passwd', lines.join(''));
  write(STATE.identity, {});
  system.hasCodex = false;
  system.aroundRead = undefined;
  install(['~/secret']);
  for (const user of USERS) {
    write(`/home/${user}/.claude.json`, listOf(user, PROJECTS));
    write(`/home/${user}/secret/key`, '');
    for (const name of PROJECTS) {
      write(`/home/${user}/${name}/.git/HEAD`, '');
      write(`/home/${user}/${name}/.claude/settings.json`, {
        permissions: { additionalDirectories: ['~/tools'] },
      });
    }
  }
}

/** These tests move the clock on, so that a new file counts as settled. The disk's own clock must move too. */
function letDiskClockTick() {
  const stamp = () => (write('/tick', 'x'), fs.statSync(host('/tick')).ctimeMs);
  for (const first = stamp(); stamp() === first;);
}

async function scanned(reuse?: ReuseMode) {
  letDiskClockTick();
  system.opened = [];
  const result = await scan(Root.open(top), null, { watch: true, reuse, readOnly: !reuse });
  return JSON.parse(JSON.stringify(result)) as typeof result;
}
const openedInHomes = () =>
  system.opened.map((path) => path.slice(top.length)).filter((path) => path.startsWith('/home'));

beforeEach(() => {
  top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'lockstep-')));
  fs.chmodSync(top, 0o755);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 });
  setUp();
});
afterEach(() => {
  vi.useRealTimers();
  fs.rmSync(top, { recursive: true, force: true });
});

test('only the account and the project that changed are read again, and a full scan reads all', async () => {
  await scanned('renew');
  await scanned('unchanged');
  write('/home/two/b/.claude/settings.json', LAPSE);
  const { accounts } = await scanned('unchanged');
  expect(openedInHomes()).toEqual(['/home/two/.claude.json', '/home/two/b/.claude/settings.json']);
  expect(accounts.map(({ evaluation }) => evaluation.locks.sandbox.state)).toEqual(['held', 'broken']);
  await scanned('renew');
  expect(openedInHomes()).toHaveLength(USERS.length * (1 + PROJECTS.length));
});

test('a file that was written just before a scan is read again, since a second write may not show', async () => {
  const file = '/home/two/b/.claude/settings.json';
  await scanned('renew');
  write(file, {});
  vi.setSystemTime(Math.ceil(fs.statSync(host(file)).ctimeMs));
  await scanned('unchanged');
  await scanned('unchanged');
  expect(openedInHomes()).toContain(file);
});

test('a write that keeps the size and the modification time is seen', async () => {
  const file = '/home/two/b/.claude/settings.json';
  for (const [name, state] of [
    ['BASH_ENW', 'held'],
    ['BASH_ENV', 'broken'],
  ] as const) {
    write(file, { env: { [name]: './x' } });
    fs.utimesSync(host(file), 1, 1);
    await scanned('unchanged');
    expect((await scanned('unchanged')).accounts[1]?.evaluation.locks.sandbox.state).toBe(state);
  }
});

test.each([
  ['another', () => write('/home/two/b/spare/settings.json', {})],
  ['an empty one', () => fs.mkdirSync(host('/home/two/b/spare'))],
])('a file is read again if its folder was swapped for %s during a scan', async (_, makeSpare) => {
  const folder = '/home/two/b/.claude';
  write(`${folder}/settings.json`, LAPSE);
  makeSpare();
  // The swap happens with the account's rights.
  fs.chmodSync(host(dirname(folder)), 0o777);
  const move = (from: string, to: string) => fs.renameSync(host(from), host(to));
  system.aroundRead = (path) => {
    if (path !== host(`${folder}/settings.json`)) return;
    move(folder, '/home/two/b/aside');
    move('/home/two/b/spare', folder);
    move('/home/two/b/aside', '/home/two/b/spare');
  };
  // The first scan's memory of the projects would by itself have the account judged again.
  await scanned('renew');
  expect((await scanned('renew')).accounts[1]?.evaluation.locks.sandbox.state).toBe('held');
  system.aroundRead = undefined;
  expect((await scanned('unchanged')).accounts[1]?.evaluation.locks.sandbox.state).toBe('broken');
});

test.each([
  [
    'it has become a link',
    () => {
      fs.renameSync(host('/home/one/.claude.json'), host('/home/one/a/list.json'));
      link('/home/one/.claude.json', 'a/list.json');
    },
  ],
  [
    'a client has started',
    () => {
      write('/home/one/old/claude', '');
      write('/proc/7/status', 'Name:\tclaude\nUid:\t41001\n');
      link('/proc/7/exe', '/home/one/old/claude');
    },
  ],
])('a list with the same content calls for one scan once %s', async (_, change) => {
  const digestInScan = async () => (await scanned('unchanged')).accounts[0]?.lists?.[0]?.digest;
  const account = (await scanned('renew')).accounts[0]!.account;
  const digestNow = () =>
    checkList(Root.open(top), { kind: 'list', root: top, account, file: '/home/one/.claude.json' }).digest;
  const before = await digestInScan();
  expect(digestNow()).toBe(before);
  change();
  expect(digestNow()).not.toBe(before);
  expect(await digestInScan()).toBe(digestNow());
});

test('a damaged record is not used, and a record holds no secret', async () => {
  write('/home/one/a/.claude/settings.local.json', { env: { BASH_ENV: 'canary', TOKEN: 'canary' } });
  write(
    '/home/one/.claude.json',
    listOf('one', PROJECTS, { mcpServers: { m: { command: 'm', args: ['canary'] } } }),
  );
  await scanned('renew');
  const folder = join(dirname(STATE.identity), 'scans');
  const records = fs.readdirSync(host(folder)).map((name) => join(folder, name));
  expect(records).toHaveLength(USERS.length);
  for (const record of records) {
    expect(fs.statSync(host(record)).mode & 0o777).toBe(0o600);
    expect(fs.readFileSync(host(record), 'utf8')).not.toContain('canary');
    fs.truncateSync(host(record), 500);
  }
  const full = await scanned();
  expect(await scanned('unchanged')).toEqual(full);
});

test('an unchanged machine gives the same findings and survey each hour, byte for byte', async () => {
  write('/home/one/a/.claude/settings.local.json', LAPSE);
  write('/home/two/.claude.json', listOf('two', PROJECTS, { mcpServers: { m: { command: 'm' } } }));
  await scanned('renew');
  // Its finding is now an old one.
  write('/home/one/a/.claude/settings.local.json', ' '.repeat(3 * 2 ** 20));
  const texts = new Set<string>();
  for (const reuse of ['renew', 'unchanged', 'renew', 'renew'] as const) {
    const { findings, survey } = assess(Root.open(top), null, await scanned(reuse));
    expect(findings.some(({ lastSeenAt }) => lastSeenAt)).toBe(true);
    expect(findings.some(({ otherFiles }) => otherFiles)).toBe(true);
    texts.add(JSON.stringify([findings, survey]));
    vi.setSystemTime(Date.now() + 3_600_000);
  }
  expect(texts.size).toBe(1);
});

const SETTINGS = [
  {},
  LAPSE,
  // As long as the one above.
  { env: { BASH_ENW: './x' } },
  { sandbox: { excludedCommands: ['sh *'] } },
  { sandbox: { filesystem: { allowRead: ['~/secret', './tools'], allowWrite: ['~/tools'] } } },
  { sandbox: { filesystem: { denyWrite: ['~/tools', '~/bin'] } } },
  { permissions: { deny: ['Read(./**/*.pem)'], additionalDirectories: ['./tools'] } },
  { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'sh lint.sh' }] }] } },
  { disabledMcpjsonServers: ['m'] },
  { sandbox: true },
  '{',
];
const SERVERS = { mcpServers: { m: { command: 'm' } } };

/** Each takes a home, a project in it, and a number that picks among its variants. */
const EDITS: Record<string, (home: string, project: string, pick: number) => void> = {
  project: (_, project, pick) => write(`${project}/.claude/settings.json`, SETTINGS[pick % SETTINGS.length]),
  local: (_, project, pick) =>
    write(`${project}/.claude/settings.local.json`, SETTINGS[pick % SETTINGS.length]),
  user: (home, _, pick) => write(`${home}/.claude/settings.json`, SETTINGS[pick % SETTINGS.length]),
  remote: (home, _, pick) => write(`${home}/.claude/remote-settings.json`, SETTINGS[pick % SETTINGS.length]),
  keepingTimes(_, project, pick) {
    write(`${project}/.claude/settings.json`, SETTINGS[1 + (pick % 2)]);
    fs.utimesSync(host(`${project}/.claude/settings.json`), 1, 1);
  },
  list(home, _, pick) {
    const entry = [{}, SERVERS, { disabledMcpjsonServers: ['m'] }, { hasTrustDialogAccepted: true }][
      pick % 4
    ];
    const list = listOf(home.slice(6), PROJECTS.slice(pick % 3), entry, { numStartups: pick });
    write(`${home}/.claude.json`, pick % 7 === 0 ? JSON.stringify(list).slice(0, -9) : list);
  },
  servers: (home, project, pick) => write(`${pick % 2 ? home : project}/.mcp.json`, SERVERS),
  skill: (_, project, pick) => write(`${project}/.claude/skills/s${pick % 2}/SKILL.md`, 'Text.'),
  remove: (home, project, pick) =>
    remove([project, `${project}/.claude`, `${home}/.claude`, home][pick % 4]!),
  close: (home, project, pick) =>
    fs.chmodSync(
      host([project, `${project}/.claude/settings.json`, home][pick % 3]!),
      pick % 2 ? 0o700 : 0o755,
    ),
  linkGrant: (home, project, pick) =>
    link(`${pick % 2 ? home : project}/tools`, `${home}/${['secret', 'bin', 'none'][pick % 3]}`),
  linkBin: (home, _, pick) => link(`${home}/bin`, `${home}/${pick % 2 ? 'tools' : 'none'}`),
  linkSettings: (home, project) => link(`${project}/.claude`, `${home}/a/.claude`),
  linkSecret: (home, _, pick) => link(`${home}/secret/out${pick % 2}`, `${home}/a/.git/HEAD`),
  worktree(home, project) {
    write(`${project}/.git/worktrees/w/gitdir`, `${home}/w/.git`);
    write(`${project}/.git/worktrees/w/commondir`, '../..');
    write(`${home}/w/.git`, `gitdir: ${project}/.git/worktrees/w`);
  },
  session(home, project, pick) {
    write(`${home}/moved/settings.json`, SETTINGS[pick % SETTINGS.length]);
    const flags = { pid: 1, settings: JSON.stringify(LAPSE), folders: [], serverFiles: [] };
    const how = pick % 2 ? { configuration: `${home}/moved` } : { flags };
    write(
      `${home}/${SESSIONS_FILE}`,
      `${JSON.stringify({ at: new Date().toISOString(), project, ...how })}\n`,
    );
  },
  client: (home, _, pick) => write(`${home}/.local/share/claude/versions/2.1.${pick % 2 ? 100 : 358}`, ''),
  codex(home, _, pick) {
    system.hasCodex = true;
    write(`${home}/.codex/config.toml`, pick % 2 ? 'sandbox_mode = "danger-full-access"' : '[');
  },
  policy: (_, __, pick) => install(pick % 2 ? ['~/secret'] : ['~/tools']),
  later: (_, __, pick) => void vi.setSystemTime(Date.now() + (pick % 2 ? 2 : 200) * 3_600_000),
};

test('after any edits, a partial scan gives exactly what a full one does', { timeout: 300_000 }, async () => {
  const edit = fc.record({
    name: fc.constantFrom(...Object.keys(EDITS)),
    user: fc.constantFrom(...USERS),
    project: fc.constantFrom(...PROJECTS),
    pick: fc.noBias(fc.nat(1000)),
  });
  const opened = { full: 0, partial: 0 };
  await fc.assert(
    fc.asyncProperty(fc.array(edit, { minLength: 10, maxLength: 14 }), async (edits) => {
      setUp();
      await scanned('renew');
      for (const { name, user, project, pick } of edits) {
        try {
          EDITS[name]!(`/home/${user}`, `/home/${user}/${project}`, pick);
        } catch {
          // An earlier edit has taken its folder away.
        }
        const full = await scanned();
        opened.full += openedInHomes().length;
        expect(await scanned('unchanged')).toEqual(full);
        opened.partial += openedInHomes().length;
      }
    }),
    {
      seed: Number(process.env.FUZZ_SEED ?? 21),
      numRuns: 8 * Number(process.env.FUZZ_TIMES ?? 1),
      endOnFailure: true,
    },
  );
  expect(opened.partial).toBeLessThan(0.6 * opened.full);
});

test.each([
  ['a link that only the first project asked about', () => link('/home/one/bin', '/home/one/tools')],
  [
    "the user's own deny",
    () => write('/home/one/.claude/settings.json', { permissions: { deny: ['Edit(~/bin/**)'] } }),
  ],
])("an unchanged project's findings follow %s", async (name, change) => {
  if (name.includes('deny')) link('/home/one/tools', '/home/one/bin');
  await scanned('renew');
  const before = await scanned('unchanged');
  change();
  const full = await scanned();
  expect(full.accounts[0]?.evaluation.findings).not.toEqual(before.accounts[0]?.evaluation.findings);
  expect(await scanned('unchanged')).toEqual(full);
});
