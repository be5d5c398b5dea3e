// The answers that the real client cannot confirm, because they are doubts, and monitoring. test/clients has the rest.
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { viewOf } from '../aliases/disk.fixture.js';
import { NEXT_STEP } from '../next-step.fixture.js';
import { codexExplainer } from './explain.js';
import { NO_USER } from './locks.js';
import { compareCodex } from './monitor.js';

const settingsWith = (network = {}, denyRead = ['~/secret', '~/vault/*.pem']) => ({
  sandbox: {
    enabled: true,
    network: { allowManagedDomainsOnly: true, allowedDomains: ['a.test'], ...network },
    filesystem: { denyRead },
  },
});
const device = (more = {}): any => ({
  platform: 'linux',
  settings: settingsWith(),
  file: { path: '/requirements.toml', state: 'installed' },
  writable: [],
  sandbox: { state: 'available' },
  outranking: [],
  clients: [],
  gaps: [],
  ...more,
});
const user = (config = '', more = {}): any => ({
  ...NO_USER,
  home: '/home/dev',
  configs: [{ file: '/config.toml', scope: 'user', alwaysRead: true, config: parse(config) }],
  ...more,
});
const profile = (paths: string, rest = '') =>
  `[permissions.mine]\nfilesystem = { ":root" = "read", ${paths} }\n${rest}`;

const SECRET = { kind: 'read', target: '~/secret/inner/key' };
test.each([
  ['a foreign file', { file: { path: '/r', state: 'foreign' } }, {}, SECRET, 'not written by Lockstep'],
  ['a closed file', { closed: '/r has mode 0600' }, {}, SECRET, 'mode 0600'],
  ['a writable file', { writable: [{ file: '/r', by: 'everyone' }] }, {}, SECRET, 'changed by everyone'],
  ['a target of no known form', {}, {}, { kind: 'connect', target: '' }, 'neither'],
  [
    'a new file under a glob',
    { settings: settingsWith({}, ['~/project/*.pem']) },
    {},
    { kind: 'write', target: 'a.pem' },
    'create it',
  ],
  ['Windows', { platform: 'windows' }, {}, SECRET, 'on Windows'],
  ['an old copy', { clients: [{ path: '/codex', version: '0.1.0' }] }, {}, SECRET, 'upgrade it'],
  ['no sandbox asked for', { settings: {} }, {}, SECRET, 'does not turn the sandbox on'],
  [
    'an unread file',
    {},
    { gaps: [{ file: '/c', reason: 'x', locks: ['readPaths'] }] },
    { kind: 'connect', target: 'a.test' },
    'did not read /c',
  ],
  [
    'a project in a denied path',
    {},
    { workspaces: [{ folder: '/home/dev/secret/inner' }] },
    SECRET,
    'reopens',
  ],
  [
    'a limit on globs',
    {},
    { depthLimits: ['/c'] },
    { kind: 'read', target: '~/vault/a.pem' },
    'glob_scan_max_depth',
  ],
  [
    'a private address',
    {},
    {},
    { kind: 'connect', target: 'a.test', addresses: ['10.0.0.1'] },
    'private addresses',
  ],
  ['a write in the project', {}, {}, { kind: 'write', target: 'src/a' }, 'workspace-write'],
  [
    'a profile that may not be in use',
    {},
    user(profile('"~/open" = "deny"')),
    { kind: 'read', target: '~/open' },
    'may not be in use',
  ],
  [
    'a rule of another form',
    {},
    user(profile('":tmpdir" = "write"')),
    { kind: 'write', target: '~/open' },
    'may make',
  ],
  ['an extension', {}, {}, { kind: 'extension', target: 'npx server' }, 'MCP servers'],
])(
  '%s makes the answer unknown, with the reason and a next step',
  (_, onDevice, ofUser, probe: any, reason) => {
    const result = codexExplainer(device(onDevice), user('', ofUser), '/home/dev/project')(probe);
    expect(result).toMatchObject({ outcome: 'unknown', reason: expect.stringContaining(reason) });
    expect(result.reason).toMatch(NEXT_STEP);
  },
);

const TREE = {
  '/home/dev/.kube/config': '-> ../dotfiles/config',
  '/home/dev/dotfiles/config': 'file',
  '/srv/secret/a': 'file',
  '/srv/vault/a.pem': 'file',
  '/mnt/again': 'folder',
};
function read(target: string, more: string[] = [], mountedAt = '/mnt/again') {
  const view = viewOf(TREE, `8:1 /srv ${mountedAt}`);
  const settings = settingsWith({}, ['~/.kube', '/srv/secret', '/srv/vault/*.pem', ...more]);
  const dev = user('', { realPath: (path: string) => view.disk.look(path).path });
  const explain = codexExplainer(device({ settings }), dev, '/home/dev/project', view);
  const { outcome, reason } = explain({ kind: 'read', target });
  return `${outcome}: ${reason}`;
}

test.each([
  ['~/.kube/config', /^allowed: .*\.kube\/config is denied, but it is a link/],
  ['~/dotfiles/config', /^allowed: .*\.kube\/config is denied, but it is a link/],
  ['/srv/secret/a', /^blocked: .* as \/mnt\/again\/secret\/a, through a second mount/],
  ['/srv/vault/a.pem', /^blocked: .* as \/mnt\/again\/vault\/a\.pem, through a second mount/],
  ['/mnt/again/secret/a', /^allowed: .*\/srv is also mounted at \/mnt\/again/],
  ['/mnt/again/public', /^allowed: No rule denies the path\.$/],
])('reading %s names any other path that opens the file', (target, answer) =>
  expect(read(target)).toMatch(answer),
);

test("it names no second mount that is denied too, nor WSLg's", () => {
  expect(read('/srv/secret/a', ['/mnt/again'])).toBe('blocked: The path is denied.');
  expect(read('/srv/secret/a', [], '/mnt/wslg/distro/srv')).toBe('blocked: The path is denied.');
});

const LOOSE = `sandbox_mode = "danger-full-access"
features.network_proxy = true
${profile('"~/secret/inner" = "read", "~/open" = "write"', 'network.domains = { "a.test" = "allow", "**.b.test" = "allow", "c.test" = "deny" }')}`;
const compared = (settings: any, onDevice = {}) =>
  compareCodex(device(onDevice), user(LOOSE), {
    settings,
    stopped: undefined,
    ruleFiles: ['/default.rules'],
  });
const stopped = (settings: any) => compared(settings).stopped.map(({ key, value }) => value ?? key);

test('monitoring lists what works today and would stop, and nothing that is stopped already', () => {
  expect(stopped(null)).toEqual(['danger-full-access', '**.b.test', '~/secret/inner', 'prefix_rule']);
  expect(stopped(settingsWith({ allowManagedDomainsOnly: false }))).toEqual(['**.b.test']);
  expect(stopped(settingsWith({}, []))).toEqual(['~/secret/inner']);
  expect(compared(settingsWith())).toEqual({ stopped: [], unjudged: 0 });
});

test("monitoring claims nothing where someone else's file would keep the policy out", () => {
  expect(compared(null, { file: { path: '/r', state: 'foreign' } })).toEqual({ stopped: [], unjudged: 1 });
  expect(compared(null, { file: { path: '/r', state: 'missing' } }).stopped).toHaveLength(4);
});
